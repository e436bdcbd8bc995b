# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 6.1.0-50-cloud-arm64
facts:
  kernel.tpbase: 3120
confirmed:
  kernel.tpbase: probe
