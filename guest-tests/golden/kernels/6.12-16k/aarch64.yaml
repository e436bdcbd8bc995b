# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 6.12.117+deb13-arm64-16k
facts:
  kernel.tpbase: 3136
confirmed:
  kernel.tpbase: probe
