# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 6.1.0-50-cloud-amd64
facts:
  kernel.tpbase: 5352
confirmed:
  kernel.tpbase: probe
