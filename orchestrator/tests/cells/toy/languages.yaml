# A language that stackproof has no reader for: shell functions that keep their own backtrace.
toy:
  ending: toy
  flags: [-eu]
  env: { TOY_STACK: /tmp/toy-stack }
  library: [stackproof.toy]
  workloads: [chain]
