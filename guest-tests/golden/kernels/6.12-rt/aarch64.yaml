# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 6.12.117+deb13-rt-arm64
facts:
  kernel.tpbase: 3216
confirmed:
  kernel.tpbase: probe
