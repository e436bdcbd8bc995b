# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 3.11.15
facts:
  cpython.auto_tls_key: 612
  cpython.bytes.data: 32
  cpython.code.bytecode: 184
  cpython.code.filename: 112
  cpython.code.first_line: 72
  cpython.code.first_traceable: 168
  cpython.code.line_table: 136
  cpython.code.name: 120
  cpython.frame.code: 32
  cpython.frame.instruction: 56
  cpython.frame.is_entry: 68
  cpython.frame.previous: 48
  cpython.interpreter.gc_collecting: 848
  cpython.object.size: 16
  cpython.str.ascii_data: 48
  cpython.str.compact_data: 72
  cpython.str.kind_bit: 2
  cpython.str.length: 16
  cpython.str.state: 32
  cpython.thread_state.cframe: 56
  cpython.thread_state.current_frame: 8
  cpython.thread_state.interpreter: 16
  libc.tsd.offset: -1496
  libc.tsd.stride: 16
confirmed:
  cpython.auto_tls_key: probe
  cpython.bytes.data: stacks
  cpython.code.bytecode: stacks
  cpython.code.filename: stacks
  cpython.code.first_line: stacks
  cpython.code.first_traceable: none
  cpython.code.line_table: stacks
  cpython.code.name: stacks
  cpython.frame.code: stacks
  cpython.frame.instruction: stacks
  cpython.frame.is_entry: none
  cpython.frame.previous: stacks
  cpython.interpreter.gc_collecting: stacks
  cpython.object.size: stacks
  cpython.str.ascii_data: stacks
  cpython.str.compact_data: stacks
  cpython.str.kind_bit: stacks
  cpython.str.length: stacks
  cpython.str.state: stacks
  cpython.thread_state.cframe: stacks
  cpython.thread_state.current_frame: stacks
  cpython.thread_state.interpreter: stacks
  libc.tsd.offset: probe
  libc.tsd.stride: none
ways:
- pthread-key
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
  PyGC_Collect:
  - 'sub sp, sp, #0x50'
  - adrp x1, <address>
  - ldr x1, [x1, <low>]
  - 'stp x29, x30, [sp, #0x20]'
  - 'add x29, sp, #0x20'
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - 'stp x19, x20, [sp, #0x30]'
  - 'str x21, [sp, #0x40]'
  - 'add x0, x0, #0x250'
  - ldr x2, [x1]
  - 'str x2, [sp, #0x18]'
  - 'mov x2, #0x0'
  - ldr x20, [x0]
  - 'ldr x19, [x20, #0x10]'
  - 'mov x21, #0x0'
  - 'ldr w0, [x19, #0x294]'
  - cbz w0, @22
  - 'ldr w0, [x19, #0x350]'
  - 'add x19, x19, #0x288'
  - cbz w0, @35
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - 'ldr x2, [sp, #0x18]'
  - ldr x1, [x0]
  - subs x2, x2, x1
  - 'mov x1, #0x0'
  - b.ne @56
  - 'ldp x29, x30, [sp, #0x20]'
  - mov x0, x21
  - 'ldr x21, [sp, #0x40]'
  - 'ldp x19, x20, [sp, #0x30]'
  - 'add sp, sp, #0x50'
  - ret
  - adrp x4, <address>
  - ldr x4, [x4, <low>]
  - 'add x3, sp, #0x10'
  - 'add x2, sp, #0x8'
  - 'mov w0, #0x1'
  - 'str w0, [x19, #0xc8]'
  - mov x1, sp
  - mov x0, x20
  - blr x4
  - 'mov w1, #0x2'
  - mov x0, x20
  - bl <address>
  - mov x21, x0
  - ldp x1, x2, [sp]
  - mov x0, x20
  - 'ldr x3, [sp, #0x10]'
  - adrp x4, <address>
  - ldr x4, [x4, <low>]
  - blr x4
  - 'str wzr, [x19, #0xc8]'
  - b @22
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - blr x0
  PyGILState_GetThisThreadState:
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - 'ldr x1, [x0, #0x258]'
  - cbz x1, @9
  - adrp x16, <address>
  - ldr x16, [x16, <low>]
  - 'add x0, x0, #0x260'
  - br x16
  - 'mov x0, #0x0'
  - ret
  - adrp x16, <address>
  - ldr x16, [x16, <low>]
  - 'ldr w0, [x0, #0x4]'
  - br x16
  PyThreadState_GetInterpreter:
  - 'ldr x0, [x0, #0x10]'
  - ret
  eval loop:
  - hot
  pthread_getspecific:
  - 'cmp w0, #0x1f'
  - b.hi @23
  - mov w2, w0
  - mrs x1, tpidr_el0
  - 'add x2, x1, x2, lsl #4'
  - 'sub x2, x2, #0x5e0'
  - 'ldr x1, [x2, #0x8]'
  - cbz x1, @18
  - adrp x4, <address>
  - 'ubfiz x0, x0, #0x4, #0x20'
  - add x4, x4, <low>
  - ldr x4, [x4, x0]
  - ldr x3, [x2]
  - mov x0, x1
  - cmp x3, x4
  - b.ne @20
  - ret
  - mov x0, x1
  - ret
  - 'str xzr, [x2, #0x8]'
  - 'mov x0, #0x0'
  - ret
  - 'cmp w0, #0x3ff'
  - b.hi @35
  - 'ubfx x1, x0, #0x5, #0x1b'
  - mrs x2, tpidr_el0
  - 'sub x2, x2, #0x6f0'
  - 'add x1, x1, #0x62'
  - 'ldr x1, [x2, x1, lsl #3]'
  - 'and w2, w0, #0x1f'
  - cbz x1, @18
  - 'ubfiz x2, x2, #0x4, #0x5'
  - add x2, x1, x2
  - b @7
  - 'mov x0, #0x0'
  - ret
