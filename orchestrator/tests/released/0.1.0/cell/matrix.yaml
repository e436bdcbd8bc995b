version: 1
kernels:
  "6.12": { debian: trixie }
defaults:
  arch: [x86_64]
  kernels: ["6.12"]
profilers:
  # It prints no profile, so that the results hold a failure that is known.
  mute: { adapter: py-spy, binary: py-spy, command: "{profiler} --version" }
known:
  - { cell: "*", profiler: mute, check: "*", reason: "it prints no profile" }
distros:
  debian-trixie:
    debian: trixie
    builds:
      python3.13:
        runtime: cpython
        packages: [python3.13]
        debug_packages: [python3.13-dbg]
        command: python3.13
        hooks: [PyMem_Free, PyObject_Str]
      # Its golden has one wrong offset, so that the results hold a drift.
      moved: { runtime: cpython, packages: [python3.13], command: python3.13, backends: [static] }
