# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 7.2.13+deb14-cloud-arm64
facts:
  kernel.tpbase: 3664
confirmed:
  kernel.tpbase: probe
