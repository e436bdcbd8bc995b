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

php:
  known_as: php
  command: php
  commands_of_packages: { php-cli: php }
  ending: php
  reader: php
  library: [stackproof.php, backtrace.php, tracer.php, trace.php, fpm.php, hook.ini]
  workloads: [chain, recursion, overflow, callback, fork, generators, fibers, jit, calls, coroutines, shares]
  sampling: { chain: every-way }
  programs:
    hook: hook/stackproof_hook.php
    # The empty item stands for the build's own folder.
    hook_env: { PHP_INI_SCAN_DIR: ":/stackproof" }
    separator: ":"
  frames:
    shows_built_ins: true
    tracer_misses_built_ins: true
    separates_by_colons: true

perl:
  known_as: perl
  command: perl
  ending: pl
  flags: [-I/stackproof]
  # With a fixed seed, two runs make the same calls.
  env: { PERL_HASH_SEED: "0" }
  reader: perl
  library: [Stackproof.pm]
  workloads: [chain, threads, recursion, overflow, callback, fork, calls, exceptions, shares]
  sampling: { chain: every-way }
  programs:
    hook: hook/StackproofHook.pm
    hook_env: { PERL5OPT: -I/stackproof/hook -MStackproofHook }
    separator: " "
    env: { PERL_HASH_SEED: "0" }
  frames:
    separates_by_colons: true

luajit:
  known_as: luajit
  command: luajit
  commands_of_packages: { luajit-openresty: luajit, luajit2: luajit }
  ending: lua
  reader: luajit
  library: [stackproof.lua, backtrace.lua, nginx.sh]
  workloads: [chain, recursion, overflow, callback, fork, generators, jit, calls, coroutines, library, traces, shares]
  sampling: { chain: every-way }
  programs:
    hook: hook/stackproof_hook.lua
    hook_env: { LUA_INIT: "dofile('/stackproof/hook/stackproof_hook.lua')" }
    separator: ";"
  frames:
    shows_built_ins: true

node:
  known_as: node
  command: node
  commands_of_packages: { nodejs: node }
  ending: js
  reader: facts-alone
  library: [stackproof.js, backtrace.js, tracer.js]
  workloads: [chain, recursion, callback, fork, generators, jit, calls, coroutines, shares]
  ends_by_interrupt: true
  programs:
    hook: hook/stackproof_hook.js
    hook_env: { NODE_OPTIONS: --require=/stackproof/hook/stackproof_hook.js }
    separator: " "

# Machine code alone. The workloads are in images/recipes/native/workloads.c, and the program takes
# the name of one as its argument.
native:
  reader: unwinder
  workloads: [chain, calls, library, signals]
  later_workloads: [shares]
