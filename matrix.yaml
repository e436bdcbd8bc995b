# What stackproof tests. docs/matrix.md describes each key.
version: 1
golden: guest-tests/golden

profiles:
  # What a bare `stackproof` runs. A rebuilt package with the same facts does not fail it.
  smoke:
    distros: [debian-trixie]
    backends: [qemu]
    kernels: ["6.12"]
    workloads: [chain, threads]
    fail_on: fact
  # Every cell. Any change of code layout fails it.
  nightly:
    fail_on: code

kernels:
  "6.12": { debian: trixie }

defaults:
  arch: [x86_64, aarch64]
  backends: [qemu]
  kernels: ["6.12"]

distros:
  debian-trixie:
    debian: trixie
    builds:
      python3.13:
        runtime: cpython
        packages: [python3.13]
        debug_packages: [python3.13-dbg]
        command: python3.13
      ruby3.3:
        runtime: ruby
        packages: [ruby3.3]
        command: ruby3.3
