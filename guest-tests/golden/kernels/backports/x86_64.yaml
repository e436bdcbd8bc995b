# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 7.3.8+deb13-cloud-amd64
facts:
  kernel.tpbase: 5976
confirmed:
  kernel.tpbase: probe
