# The profilers that need no entry in a matrix. The keys are those of `profilers:`.
# `--latest` moves the versions under `pip` and `go`, and `releases` are those that these versions claim.
py-spy:
  runtimes: [cpython]
  pip: [py-spy==0.4.4]
  standalone: true
  # With --idle it also shows the threads that wait for the GIL.
  command: "{profiler} record --pid {pid} --duration {seconds} --rate {hertz} --format raw --threads --idle --output {output}"
  format: collapsed
rbspy:
  runtimes: [ruby]
  command: "{profiler} record --pid {pid} --duration {seconds} --rate {hertz} --silent --format collapsed --file {output} --raw-file /tmp/rbspy.gz"
  format: collapsed
  # By design it gives the last line of each method.
  lacks: [thread-names, lines]
austin:
  runtimes: [cpython]
  pip: [austin-dist==4.0.0]
  standalone: true
  releases: ">=3.9,<3.15"
  command: "{profiler} --pid={pid} --exposure={seconds} --interval={microseconds} --timeout=30s --output={output}"
  # From 4.0 it ends so when its time is up.
  exit_codes: [0, 254]
  format: austin
  lacks: [thread-names]
pystack:
  runtimes: [cpython]
  pip: [pystack==1.7.2]
  releases: ">=3.9"
  command: "{profiler} --no-color remote {pid}"
  repeat: true
  format: pystack
  lacks: [thread-names]
profiling.sampling:
  runtimes: [cpython]
  releases: ">=3.15"
  # It sets the locale, and a guest may have none but this one.
  command: "LC_ALL=C {interpreter} -m profiling.sampling attach --duration {seconds} --sampling-rate {hertz} --all-threads --collapsed --output {output} {pid}"
  format: collapsed
  lacks: [thread-names]
  # It marks a collection with this frame.
  ignore_frames: ["<GC>"]
perf:
  mode: system
  runtimes: [cpython]
  packages: [linux-perf]
  # It unwinds by frame pointers, which earlier releases are built without.
  releases: ">=3.15"
  flags: [-X, perf]
  command: &perf-record >-
    sh -c 'echo 512 >/proc/sys/kernel/perf_event_max_stack &&
    exec {profiler} record --all-cpus --event cpu-clock --freq {hertz} -g --clockid CLOCK_MONOTONIC
    --no-bpf-event --no-buildid --output {output}'
  ready: sh -c 'test -s {output}'
  export: &perf-script "{profiler} script --input {output} --pid {pids} --max-stack 512 --fields pid,tid,time,ip,sym"
  format: perf
  clock: cpu
  # Each of the interpreter's frames takes four of those 512, and up to ten in an import.
  max_frames: 50
  lacks: [thread-names, lines]
pyinstrument:
  mode: launch
  runtimes: [cpython]
  pip: [pyinstrument==5.1.4]
  releases: ">=3.8"
  files: built-in:pyinstrument
  env: { PYTHONPATH: "{files}", PROFILE_OUTPUT: "{output}", PROFILE_HERTZ: "{hertz}" }
  format: collapsed
  lacks: [threads, children]
stackprof:
  mode: launch
  runtimes: [ruby]
  packages: [ruby-stackprof]
  files: built-in:stackprof
  env: { RUBYOPT: "-r{files}/start.rb", PROFILE_OUTPUT: "{output}", PROFILE_MICROSECONDS: "{microseconds}" }
  format: collapsed
  lacks: [threads, children, block-labels]
excimer:
  mode: launch
  runtimes: [php]
  packages: [php-excimer]
  files: built-in:excimer
  flags: [-d, "auto_prepend_file={files}/start.php"]
  env: { PROFILE_OUTPUT: "{output}", PROFILE_HERTZ: "{hertz}" }
  format: collapsed
  lacks: [threads, children, c-frames]
node-cpu-prof:
  mode: launch
  runtimes: [node]
  flags: [--cpu-prof, --cpu-prof-dir=/, "--cpu-prof-name={output}", "--cpu-prof-interval={microseconds}"]
  format: cpuprofile
  # By design it gives the line at which each function starts.
  lacks: [threads, children, lines]
  ignore_frames: &frames-of-node-itself ["* (node:*)"]
perf-node:
  mode: system
  runtimes: [node]
  packages: [linux-perf]
  program: perf
  # An inlined function has no frame on the machine's stack.
  flags: [--perf-basic-prof, --interpreted-frames-native-stack, --max-inlined-bytecode-size=0]
  command: *perf-record
  ready: sh -c 'test -s {output}'
  export: *perf-script
  format: perf
  clock: cpu
  max_frames: 400
  lacks: [thread-names, lines]
  ignore_frames: *frames-of-node-itself
otel:
  mode: system
  runtimes: [cpython, ruby, php, perl, node]
  go: go.opentelemetry.io/ebpf-profiler@v0.0.202640
  releases: "cpython <3.15; ruby <4.1; php <8.6; perl <5.44"
  command: >-
    {profiler} -collection-agent={collector} -disable-tls -samples-per-second={hertz}
    -reporter-interval=1s -monitor-interval=1s -send-error-frames -tracers=python,ruby,php,perl,v8
  version: "{profiler} -version"
  warm_up: 5
  memory: 1024
  format: otlp
  clock: cpu
  native_frames: true
  # A thread has the kernel's name, and a block in a method has that method's.
  lacks: [thread-names, block-labels]
  # It shows CPython's two shims. A program's truth has none of Node's own frames.
  ignore_frames: ["<interpreter trampoline> (<shim>:*)", "__init__ (__init__:0)", "* (node:*)"]
