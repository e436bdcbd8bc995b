version: 1
profiles:
  smoke:
    distros: [stable]
    workloads: [chain]
kernels:
  "5.10": { debian: bullseye }
  "6.12": { debian: trixie }
defaults:
  arch: [x86_64, aarch64]
  kernels: ["6.12"]
distros:
  stable:
    debian: trixie
    builds:
      python3.13:
        runtime: cpython
        packages: [python3.13]
        command: python3.13
  old:
    debian: bullseye
    kernels: ["5.10"]
    builds:
      ruby2.7:
        runtime: ruby
        packages: [ruby2.7]
        command: ruby2.7
        arch: [aarch64]
        backends: [qemu, static]
