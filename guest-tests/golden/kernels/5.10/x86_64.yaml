# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 5.10.0-32-cloud-amd64
facts:
  kernel.tpbase: 5032
confirmed:
  kernel.tpbase: probe
