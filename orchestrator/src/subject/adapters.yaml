# The profilers that need no entry in a matrix. The keys are those of `profilers:`.
py-spy:
  runtimes: [cpython]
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
  command: "{profiler} --pid={pid} --exposure={seconds} --interval={microseconds} --timeout=30s --output={output}"
  format: austin
  lacks: [thread-names]
