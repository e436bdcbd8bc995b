# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 5.10.0-32-cloud-arm64
facts:
  kernel.tpbase: 2928
confirmed:
  kernel.tpbase: probe
