# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 3.13.5
facts:
  cpython.auto_tls_key: 2164
  cpython.bytes.data: 32
  cpython.code.bytecode: 200
  cpython.code.filename: 112
  cpython.code.first_line: 68
  cpython.code.first_traceable: 184
  cpython.code.line_table: 136
  cpython.code.name: 120
  cpython.frame.code: 0
  cpython.frame.instruction: 56
  cpython.frame.owner: 70
  cpython.frame.previous: 8
  cpython.interpreter.gc_collecting: 7600
  cpython.interpreter.imports_modules: 7656
  cpython.object.size: 16
  cpython.str.ascii_data: 40
  cpython.str.compact_data: 56
  cpython.str.kind_bit: 2
  cpython.str.length: 16
  cpython.str.state: 32
  cpython.thread_state.current_frame: 72
  cpython.thread_state.interpreter: 16
  cpython.thread_state.tls_model: static
  cpython.thread_state.tls_offset: 24
  libc.dtv.pointer: 0
  libc.dtv.stride: 16
  libc.tsd.offset: -1544
  libc.tsd.stride: 16
confirmed:
  cpython.auto_tls_key: dwarf
  cpython.bytes.data: dwarf
  cpython.code.bytecode: dwarf
  cpython.code.filename: dwarf
  cpython.code.first_line: dwarf
  cpython.code.first_traceable: dwarf
  cpython.code.line_table: dwarf
  cpython.code.name: dwarf
  cpython.frame.code: dwarf
  cpython.frame.instruction: dwarf
  cpython.frame.owner: dwarf
  cpython.frame.previous: dwarf
  cpython.interpreter.gc_collecting: dwarf
  cpython.interpreter.imports_modules: dwarf
  cpython.object.size: dwarf
  cpython.str.ascii_data: dwarf
  cpython.str.compact_data: dwarf
  cpython.str.kind_bit: stacks
  cpython.str.length: dwarf
  cpython.str.state: dwarf
  cpython.thread_state.current_frame: dwarf
  cpython.thread_state.interpreter: dwarf
  cpython.thread_state.tls_model: probe
  cpython.thread_state.tls_offset: symbol
  libc.dtv.pointer: probe
  libc.dtv.stride: probe
  libc.tsd.offset: probe
  libc.tsd.stride: probe
ways:
- pthread-key
- static-tls
- dtv
stacks:
  callback:
    MainThread:
    - <module> (callback.py:32)
    - main (callback.py:29)
    - compare (callback.py:22)
    - __init__ (callback.py:10)
    - __getattr__ (callback.py:13)
    - 読む (callback.py:18)
    - park (stackproof.py)
  calls:
    fibonacci:
    - <module>
    - churn
    - step
    - fibonacci
    measure:
    - <module>
    - churn
    - step
    - __init__
    - measure
    scale:
    - <module>
    - churn
    - step
    - doubled
    - scale
  chain:
    MainThread:
    - <module> (chain.py:23)
    - main (chain.py:20)
    - arrange (chain.py:10)
    - <lambda> (chain.py:10)
    - pèse (chain.py:15)
    - park (stackproof.py)
  corners:
    MainThread:
    - <module> (corners.py:21)
    - build (corners.py:18)
    - __init__ (corners.py:11)
    - park (stackproof.py)
  coroutines:
    <genexpr>:
    - <module>
    - churn
    - step
    - <genexpr>
    __await__:
    - <module>
    - churn
    - step
    - listen
    - ticks
    - __await__
    count:
    - <module>
    - churn
    - step
    - <genexpr>
    - relay
    - count
    ticks:
    - <module>
    - churn
    - step
    - listen
    - ticks
  exceptions:
    fail:
    - <module>
    - churn
    - step
    - translate
    - fail
    recover:
    - <module>
    - churn
    - step
    - recover
    release:
    - <module>
    - churn
    - step
    - translate
    - release
  fork:
    MainThread:
    - <module> (fork.py:23)
    - main (fork.py:18)
    - supervise (fork.py:13)
    - park (stackproof.py)
    'MainThread #2':
    - <module> (fork.py:23)
    - main (fork.py:20)
    - serve (fork.py:9)
    - park (stackproof.py)
  gc:
    '[gc]':
    - <module>
    - churn
    - step
    - collect
    - '[gc]'
    compute:
    - <module>
    - churn
    - step
    - compute
  generators:
    MainThread:
    - <module> (generators.py:38)
    - listen (generators.py:33)
    - ticks (generators.py:29)
    - __await__ (generators.py:24)
    - <genexpr> (generators.py:24)
    - relay (generators.py:18)
    - produce (generators.py:14)
    - park (stackproof.py)
  jit: {}
  lifecycle:
    load:
    - life
    - load
    store:
    - life
    - store
  mixed:
    MainThread:
    - <module> (mixed.py:37)
    - main (mixed.py:34)
    - cross
    - relay
    - outer (mixed.py:30)
    - again (mixed.py:25)
    - cross
    - relay
    - inner (mixed.py:21)
    - park (stackproof.py)
  overflow:
    MainThread:
    - '[cut]'
    - 511 times ping (overflow.py:9); pong (overflow.py:13)
    - ping (overflow.py:9)
    - park (stackproof.py)
  parallel:
    busy:
    - life
    - busy
    idle:
    - life
    - idle
    steady:
    - life
    - steady
  recursion:
    MainThread:
    - <module> (recursion.py:15)
    - 1000 times descend (recursion.py:10)
    - descend (recursion.py:11)
    - park (stackproof.py)
  shares:
    callee:
    - <module>
    - churn
    - step
    - caller
    - callee
    deep:
    - <module>
    - churn
    - step
    - 31 times descend
    - deep
    generator:
    - <module>
    - churn
    - step
    - generator
    in_c:
    - <module>
    - churn
    - step
    - in_c
    shallow:
    - <module>
    - churn
    - step
    - shallow
  syscalls:
    read_clock:
    - <module>
    - churn
    - step
    - read_clock
    read_zeros:
    - <module>
    - churn
    - step
    - read_zeros
  threads:
    MainThread:
    - <module> (threads.py:36)
    - main (threads.py:33)
    - park (stackproof.py)
    fetcher:
    - _bootstrap (threading.py)
    - _bootstrap_inner (threading.py)
    - run (threading.py)
    - fetch (threads.py:11)
    - park (stackproof.py)
    parser:
    - _bootstrap (threading.py)
    - _bootstrap_inner (threading.py)
    - run (threading.py)
    - descend (threads.py:16)
    - descend (threads.py:16)
    - descend (threads.py:18)
    - park (stackproof.py)
    writer:
    - _bootstrap (threading.py)
    - _bootstrap_inner (threading.py)
    - run (threading.py)
    - drain (threads.py:23)
    - flush (threads.py:26)
    - park (stackproof.py)
code:
  PyGILState_GetThisThreadState:
  - 'stp x29, x30, [sp, #-0x10]!'
  - mov x29, sp
  - adrp x8, <address>
  - add x8, x8, <low>
  - 'ldr w9, [x8, #0x870]'
  - cbz w9, @10
  - 'ldr w0, [x8, #0x874]'
  - 'ldp x29, x30, [sp], #0x10'
  - b pthread_getspecific
  - mov x0, xzr
  - 'ldp x29, x30, [sp], #0x10'
  - ret
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  PyThreadState_Get:
  - 'stp x29, x30, [sp, #-0x10]!'
  - mov x29, sp
  - 'mov x0, #0x0'
  - 'movk x0, #0x28'
  - nop
  - nop
  - mrs x8, tpidr_el0
  - ldr x0, [x8, x0]
  - cbz x0, @12
  - 'ldp x29, x30, [sp], #0x10'
  - ret
  - adrp x0, <address>
  - add x0, x0, <low>
  - adrp x1, <address>
  - add x1, x1, <low>
  - bl _Py_FatalErrorFunc
  PyThreadState_GetInterpreter:
  - 'stp x29, x30, [sp, #-0x10]!'
  - mov x29, sp
  - 'ldr x0, [x0, #0x10]'
  - 'ldp x29, x30, [sp], #0x10'
  - ret
  __tls_get_addr:
  - 'hint #0x22'
  - mrs x1, tpidr_el0
  - adrp x3, <address>
  - add x2, x3, <low>
  - ldr x1, [x1]
  - ldr x2, [x2]
  - ldr x4, [x1]
  - cmp x4, x2
  - b.ne @18
  - ldr x2, [x0]
  - 'lsl x2, x2, #0x4'
  - ldr x2, [x1, x2]
  - 'cmn x2, #0x1'
  - b.eq @30
  - 'ldr x0, [x0, #0x8]'
  - add x0, x2, x0
  - ret
  - adrp x2, <address>
  - add x2, x2, <low>
  - ldr w2, [x2]
  - cbz w2, @27
  - adrp x4, <address>
  - ldr x2, [x0]
  - ldr x4, [x4, <low>]
  - cmp x2, x4
  - b.lo @11
  - add x3, x3, <low>
  - ldar x1, [x3]
  - b <address>
  - 'mov x2, #0x0'
  - b <address>
  eval loop:
  - hot
  pthread_getspecific:
  - 'hint #0x22'
  - mov w1, w0
  - 'cmp w0, #0x1f'
  - b.hi @22
  - 'mov x0, #0xfffffffffffff9f0'
  - mrs x2, tpidr_el0
  - 'add x0, x0, w1, lsl #4'
  - add x2, x2, x0
  - 'ldr x0, [x2, #0x8]'
  - cbz x0, @20
  - 'ubfiz x1, x1, #0x4, #0x20'
  - adrp x3, <address>
  - add x3, x3, <low>
  - ldr x4, [x2]
  - ldr x1, [x3, x1]
  - cmp x1, x4
  - b.ne @19
  - ret
  - 'str xzr, [x2, #0x8]'
  - 'mov x0, #0x0'
  - ret
  - 'cmp w0, #0x3ff'
  - b.hi @20
  - 'lsr w0, w0, #0x5'
  - mrs x2, tpidr_el0
  - 'and w3, w1, #0x1f'
  - 'add x0, x2, x0, lsl #3'
  - 'sub x0, x0, #0x420'
  - 'ldr x2, [x0, #0x10]'
  - cbz x2, @20
  - 'ubfiz x3, x3, #0x4, #0x5'
  - add x2, x2, x3
  - b @9
