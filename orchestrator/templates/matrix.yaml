# What stackproof tests. `stackproof schema` prints a JSON Schema of this file for your editor.
version: 1

profiles:
  # What a bare `stackproof` runs.
  smoke: { distros: [debian], workloads: [chain, threads], fail_on: fact }

# These need no entry, as in --profiler py-spy or --profiler py-spy=PATH:
# py-spy, austin, pystack, profiling.sampling, perf, pyinstrument, rbspy, stackprof
profilers:
  mine:                                 # it attaches to a process that runs already
    by_default: false                   # only --profiler selects it; remove this once it has a `binary`
    # binary: { x86_64: target/release/mine }
    runtimes: [cpython]                 # and ruby, php, perl, luajit or node
    command: "{profiler} --pid {pid} --seconds {seconds} --output {output}"
    format: collapsed                   # or speedscope, pprof, austin, perf, pystack
    lacks: [thread-names]               # also: lines, c-frames, block-labels, threads, children
  # launched:                           # it starts the workload, and writes as that ends
  #   mode: launch
  #   runtimes: [cpython]
  #   pip: [launched==2.0]              # or `packages`, `files` or `binary`
  #   command: "{interpreter} -m launched --output {output} {workload}"
  #   format: speedscope
  # daemon:                             # it samples the whole guest, in a VM, until SIGINT
  #   mode: system
  #   runtimes: [cpython]
  #   binary: target/release/daemon
  #   command: "{profiler} --rate {hertz} --output {output}"
  #   ready: sh -c 'test -e {output}'
  #   format: pprof                     # each sample needs the label `pid`
  #   clock: cpu

# Your own application, unmodified, as a workload: --workload app
# programs:
#   app: { runtime: cpython, files: app, pip: [jinja2], arguments: [main.py] }

kernels:
  "6.12": { debian: trixie }

defaults:
  arch: [x86_64]                        # add aarch64, which is emulated
  backends: [auto]                      # QEMU if it is installed, else Docker
  kernels: ["6.12"]

distros:
  debian:
    debian: trixie
    builds:
      python3.13: { runtime: cpython, packages: [python3.13], command: python3.13 }
      ruby3.3: { runtime: ruby, packages: [ruby3.3], command: ruby3.3 }
  # One build for each minor version; with --latest, a new release shows up by itself.
  conda:
    debian: trixie
    builds:
      python: { runtime: cpython, conda: ["python>=3.12"], each: minor, command: python }
