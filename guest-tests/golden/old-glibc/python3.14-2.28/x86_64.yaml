# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 3.14.5
facts:
  cpython.auto_tls_key: 2340
  cpython.bytes.data: 32
  cpython.code.bytecode: 208
  cpython.code.filename: 112
  cpython.code.first_line: 68
  cpython.code.first_traceable: 192
  cpython.code.line_table: 136
  cpython.code.name: 120
  cpython.frame.code: 0
  cpython.frame.instruction: 56
  cpython.frame.owner: 74
  cpython.frame.previous: 8
  cpython.interpreter.gc_collecting: 7600
  cpython.interpreter.imports_modules: 7688
  cpython.object.size: 16
  cpython.str.ascii_data: 40
  cpython.str.compact_data: 56
  cpython.str.kind_bit: 2
  cpython.str.length: 16
  cpython.str.state: 32
  cpython.thread_state.current_frame: 72
  cpython.thread_state.interpreter: 16
  cpython.thread_state.tls_model: static
  cpython.thread_state.tls_offset: 8
  libc.dtv.pointer: 8
  libc.dtv.stride: 16
  libc.tsd.offset: 792
  libc.tsd.pointer: 16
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
  libc.tsd.pointer: probe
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
  jit:
    MainThread:
    - <module> (jit.py:22)
    - main (jit.py:19)
    - park (stackproof.py)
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
  - lea rax, [<address>]
  - cmp dword ptr [rax+0x920], 0
  - je @7
  - lea rdi, [rax+0x920]
  - jmp PyThread_tss_get
  - nop
  - xor eax, eax
  - ret
  - mov edi, [rdi+4]
  - jmp qword ptr [<address>]
  PyThreadState_Get:
  - mov rax, fs:[0xffffffffffffffe8]
  - test rax, rax
  - je <address>
  - ret
  PyThreadState_GetInterpreter:
  - mov rax, [rdi+0x10]
  - ret
  __tls_get_addr:
  - endbr64
  - mov rdx, fs:[8]
  - mov rax, [<address>]
  - cmp [rdx], rax
  - jne @13
  - mov rax, [rdi]
  - shl rax, 4
  - mov rax, [rdx+rax]
  - cmp rax, 0xffffffffffffffff
  - je @13
  - add rax, [rdi+8]
  - ret
  - push rbp
  - mov rbp, rsp
  - and rsp, 0xfffffffffffffff0
  - call <address>
  - mov rsp, rbp
  - pop rbp
  - ret
  eval loop:
  - hot
  - cold
  pthread_getspecific:
  - endbr64
  - cmp edi, 0x1f
  - ja @24
  - mov eax, edi
  - add rax, 0x31
  - shl rax, 4
  - mov rdx, fs:[0x10]
  - add rdx, rax
  - mov rax, [rdx+8]
  - test rax, rax
  - je @18
  - mov edi, edi
  - lea rcx, [<address>]
  - mov rsi, [rdx]
  - shl rdi, 4
  - cmp [rcx+rdi], rsi
  - jne @20
  - ret
  - nop
  - mov qword ptr [rdx+8], 0
  - xor eax, eax
  - ret
  - nop [rax+rax]
  - cmp edi, 0x3ff
  - ja @38
  - mov esi, edi
  - mov edx, edi
  - and esi, 0x1f
  - shr edx, 5
  - mov rcx, fs:[rdx*8+0x510]
  - mov rax, rcx
  - test rcx, rcx
  - je @18
  - shl rsi, 4
  - lea rdx, [rcx+rsi]
  - jmp @9
  - nop [rax]
  - xor eax, eax
  - ret
