# Every key that 0.1.0 accepts. The cells are listed, and never run.
version: 1
golden: goldens
memory: 768
timeouts: { boot: 60, workload: 90 }
workloads: [shop.py]
watch: [thread_state.native_thread_id]
known:
  - { cell: "own/*", check: "stacks.*", profiler: mine, reason: "an example" }

x-python: &python { runtime: cpython, command: python3 }

profiles:
  narrow:
    distros: [debian]
    builds: [python]
    arch: [amd64]
    workloads: [chain, shop]
    cells: ["debian/*"]
    backends: [qemu, static]
    kernels: [own]
    profilers: [stackproof, mine]
    fail_on: fact
  nightly: { latest: true, fail_on: code }
  release: { qualify: true }

kernels:
  5.10: { debian: bullseye }
  16k: { debian: trixie, flavour: 16k, arch: [arm64] }
  own: { path: { x86_64: bzImage, aarch64: Image }, modules: modules }

profilers:
  mine:
    binary: { x86_64: mine, aarch64: mine-arm64 }
    runtimes: [cpython, ruby]
    command: "{profiler} {pid} {output} {seconds} {hertz} {microseconds} {module}"
    format: pprof
    lacks: [lines, c-frames, thread-names]
    max_frames: 128
    seconds: 2
    version: "{profiler} version"
    offsets: "{profiler} offsets {module}"
    ready: "{profiler} ready {daemon}"
    stop: "{profiler} stop {daemon}"
    memory: 1024
  other-spy: { adapter: py-spy, binary: spy, format: speedscope }
  other-rbspy: { adapter: rbspy, binary: spy, format: collapsed }
  other-austin: { adapter: austin, binary: spy, format: austin }

defaults:
  arch: [x86_64, aarch64]
  backends: [qemu]
  kernels: [5.10]

distros:
  debian:
    debian: trixie
    builds:
      python:
        <<: *python
        packages: [python3]
        debug_packages: [python3-dbg]
        strip: true
        library: libpython3.13.so.1.0
        watch: [_ts.datastack_chunk]
        hooks: [PyObject_Str]
        env: { PYTHONHASHSEED: "0" }
        kernels: [5.10, 16k, own]
      conda: { <<: *python, conda: { x86_64: [python=3.14], aarch64: [python=3.13] } }
      ruby: { runtime: ruby, conda: ["ruby>=3.4"], each: minor, command: ruby, arch: [x86_64] }
      musl: { runtime: ruby, recipe: musl-ruby, command: ruby, backends: [static, docker] }
      prefix: { <<: *python, path: { x86_64: prefix, aarch64: prefix-arm64 }, at: /opt/python }
      program: { runtime: native, path: program, command: program, workloads: [spin] }
  own:
    debian: own
    mirror: http://127.0.0.1:1/
    keyring: keys.gpg
    arch: [x86_64]
    backends: [qemu, static]
    kernels: [own]
    builds:
      python: { <<: *python, packages: [python] }
  images:
    backends: [docker]
    builds:
      pulled: { <<: *python, image: "registry.example/python:3", run: [install python] }
      engine: { <<: *python, image: "docker-daemon:python" }
      saved: { <<: *python, image: ./python.tar }
