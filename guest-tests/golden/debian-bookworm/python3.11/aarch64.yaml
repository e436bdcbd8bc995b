# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 3.11.2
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
  libc.tsd.offset: -1576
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
  cpython.frame.is_entry: dwarf
  cpython.frame.previous: dwarf
  cpython.interpreter.gc_collecting: dwarf
  cpython.object.size: dwarf
  cpython.str.ascii_data: dwarf
  cpython.str.compact_data: dwarf
  cpython.str.kind_bit: stacks
  cpython.str.length: dwarf
  cpython.str.state: dwarf
  cpython.thread_state.cframe: dwarf
  cpython.thread_state.current_frame: dwarf
  cpython.thread_state.interpreter: dwarf
  libc.tsd.offset: probe
  libc.tsd.stride: probe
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
  recursion:
    MainThread:
    - <module> (recursion.py:15)
    - 1000 times descend (recursion.py:10)
    - descend (recursion.py:11)
    - park (stackproof.py)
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
  - 'stp x29, x30, [sp, #-0x40]!'
  - adrp x0, <address>
  - add x0, x0, <low>
  - mov x29, sp
  - 'stp x19, x20, [sp, #0x10]'
  - 'stp x21, x22, [sp, #0x20]'
  - ldr x19, [x0]
  - 'ldr x20, [x19, #0x10]'
  - 'ldr w0, [x20, #0x294]'
  - cbz w0, @37
  - 'ldr w0, [x20, #0x350]'
  - 'add x20, x20, #0x288'
  - cbnz w0, @37
  - 'ldp x21, x22, [x19, #0x60]'
  - 'str x23, [sp, #0x30]'
  - 'ldr x23, [x19, #0x70]'
  - 'mov w0, #0x1'
  - 'str w0, [x20, #0xc8]'
  - 'mov w1, #0x2'
  - 'stp xzr, xzr, [x19, #0x60]'
  - mov x0, x19
  - 'str xzr, [x19, #0x70]'
  - bl <address>
  - mov x3, x23
  - mov x1, x21
  - mov x2, x22
  - mov x21, x0
  - mov x0, x19
  - bl _PyErr_Restore
  - 'ldr x23, [sp, #0x30]'
  - 'str wzr, [x20, #0xc8]'
  - 'ldp x19, x20, [sp, #0x10]'
  - mov x0, x21
  - 'ldp x21, x22, [sp, #0x20]'
  - 'ldp x29, x30, [sp], #0x40'
  - ret
  - 'mov x21, #0x0'
  - b @32
  PyGILState_GetThisThreadState:
  - adrp x0, <address>
  - add x0, x0, <low>
  - 'ldr x1, [x0, #0x258]'
  - cbz x1, @7
  - 'ldr w0, [x0, #0x264]'
  - b pthread_getspecific
  - 'mov x0, #0x0'
  - ret
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  PyThreadState_GetInterpreter:
  - 'ldr x0, [x0, #0x10]'
  - ret
  eval loop:
  - hot
  pthread_getspecific:
  - mov w1, w0
  - 'cmp w0, #0x1f'
  - b.hi @21
  - 'ubfiz x0, x1, #0x4, #0x20'
  - mrs x2, tpidr_el0
  - 'sub x0, x0, #0x630'
  - add x2, x2, x0
  - 'ldr x0, [x2, #0x8]'
  - cbz x0, @19
  - 'ubfiz x1, x1, #0x4, #0x20'
  - adrp x3, <address>
  - add x3, x3, <low>
  - ldr x4, [x2]
  - ldr x1, [x3, x1]
  - cmp x1, x4
  - b.ne @18
  - ret
  - 'str xzr, [x2, #0x8]'
  - 'mov x0, #0x0'
  - ret
  - 'cmp w0, #0x3ff'
  - b.hi @19
  - 'lsr w0, w0, #0x5'
  - mrs x2, tpidr_el0
  - 'and w3, w1, #0x1f'
  - 'add x0, x2, x0, lsl #3'
  - 'sub x0, x0, #0x440'
  - 'ldr x2, [x0, #0x10]'
  - cbz x2, @19
  - 'ubfiz x3, x3, #0x4, #0x5'
  - add x2, x2, x3
  - b @8
