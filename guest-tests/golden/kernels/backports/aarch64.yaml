# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 7.3.8+deb13-cloud-arm64
facts:
  kernel.tpbase: 3808
confirmed:
  kernel.tpbase: probe
