# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 3.11.17
facts:
  cpython.auto_tls_key: 596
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
  libc.tsd.pointer: probe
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
  - push r15
  - push r14
  - push r13
  - push r12
  - push rbp
  - push rbx
  - push rdi
  - mov rbx, [<address>]
  - mov rbp, [rbx+0x10]
  - cmp dword ptr [rbp+0x294], 0
  - je <address>
  - cmp dword ptr [rbp+0x350], 0
  - jne <address>
  - xor ecx, ecx
  - mov r15, [rbx+0x70]
  - mov r13, [rbx+0x60]
  - pxor xmm0, xmm0
  - mov r14, [rbx+0x68]
  - mov esi, 2
  - mov rdi, rbx
  - mov dword ptr [rbp+0x350], 1
  - mov [rbx+0x70], rcx
  - movups [rbx+0x60], xmm0
  - call <address>
  - mov rsi, r13
  - mov rcx, r15
  - mov rdx, r14
  - mov rdi, rbx
  - mov r12, rax
  - call _PyErr_Restore
  - xor esi, esi
  - mov [rbp+0x350], esi
  - pop rdx
  - mov rax, r12
  - pop rbx
  - pop rbp
  - pop r12
  - pop r13
  - pop r14
  - pop r15
  - ret
  PyGILState_GetThisThreadState:
  - cmp qword ptr [<address>], 0
  - je @5
  - mov edi, [<address>]
  - jmp qword ptr [<address>]
  - xor eax, eax
  - ret
  PyThreadState_GetInterpreter:
  - mov rax, [rdi+0x10]
  - ret
  eval loop:
  - hot
  - cold
  pthread_getspecific:
  - cmp edi, 0x1f
  - ja @24
  - mov eax, edi
  - add rax, 0x30
  - shl rax, 4
  - mov rdx, fs:[0x10]
  - lea rdx, [rdx+rax+0x10]
  - mov rax, [rdx+8]
  - test rax, rax
  - je @19
  - mov edi, edi
  - lea rcx, [<address>]
  - shl rdi, 4
  - mov rsi, [rcx+rdi]
  - cmp [rdx], rsi
  - jne @21
  - rep ret
  - xchg ax, ax
  - xor eax, eax
  - ret
  - mov qword ptr [rdx+8], 0
  - xor eax, eax
  - ret
  - cmp edi, 0x3ff
  - ja @19
  - mov eax, edi
  - mov edx, edi
  - and eax, 0x1f
  - shr edx, 5
  - mov rdx, fs:[rdx*8+0x510]
  - test rdx, rdx
  - je @19
  - shl rax, 4
  - add rdx, rax
  - jmp @8
