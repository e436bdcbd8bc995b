# The languages that stackproof can test. Each is one row here, and the folder of that name beside
# this file. `Language` in ../src/language.rs describes the keys.

cpython:
  known_as: python
  command: python3
  ending: py
  # With a fixed seed, two runs make the same calls.
  env: { PYTHONUNBUFFERED: "1", PYTHONHASHSEED: "0" }
  reader: cpython
  library: [stackproof.py]
  workloads: [
    chain, threads, recursion, overflow, callback, fork,
    calls, coroutines, exceptions, syscalls, gc, lifecycle, mixed, hooks,
  ]
  later_workloads: [corners, generators, jit, shares, parallel]
  sampling: { chain: every-way, mixed: mixed, hooks: hooked }
  programs:
    hook: hook/sitecustomize.py
    hook_env: { PYTHONPATH: /stackproof/hook }
    separator: ":"
    env: { PYTHONUNBUFFERED: "1", PYTHONHASHSEED: "0" }
    warm_env: { PYTHONDONTWRITEBYTECODE: "1" }
    wheels_variable: PYTHONPATH

ruby:
  known_as: ruby
  command: ruby
  ending: rb
  # Loading RubyGems takes longer than the rest of a workload.
  env: { RUBYOPT: --disable-gems }
  reader: ruby
  library: [stackproof.rb]
  workloads: [
    chain, threads, recursion, overflow, callback, fork, ractors,
    calls, coroutines, exceptions, syscalls, gc, lifecycle, yjit, mixed, hooks,
  ]
  later_workloads: [corners, generators, jit, shares, parallel]
  sampling: { chain: every-way, mixed: mixed, hooks: hooked }
  programs:
    hook: hook/stackproof_hook.rb
    hook_env: { RUBYOPT: -r/stackproof/hook/stackproof_hook.rb }
    separator: " "
  frames:
    shows_c_functions: true
    internal_files: "<internal:"
    nesting_separator: " in "
    hides_loading_frames: true
  # From 3.3 Ruby switches threads only when its timer has slept for 10 ms on end, and each stop by
  # ptrace wakes the timer. At the usual rate, some threads would never run.
  max_hertz_on_threads: 25

# Machine code alone. The workloads are in images/recipes/native/workloads.c, and the program takes
# the name of one as its argument.
native:
  reader: unwinder
  workloads: [chain, calls, library, signals]
  later_workloads: [shares]
