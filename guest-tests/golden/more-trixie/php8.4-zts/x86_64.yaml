# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 8.4.29
facts:
  libc.dtv.pointer: 8
  libc.dtv.stride: 16
  libc.tsd.offset: 792
  libc.tsd.pointer: 16
  libc.tsd.stride: 16
  php.class.name: 8
  php.executor.frame: 488
  php.executor.precision: 528
  php.frame.function: 24
  php.frame.object: 32
  php.frame.position: 0
  php.frame.previous: 48
  php.function.class: 16
  php.function.code: 104
  php.function.file: 168
  php.function.first_line: 176
  php.function.length: 96
  php.function.name: 8
  php.generator.delegate: 152
  php.generator.frame: 56
  php.globals.tls_model: static
  php.globals.tls_offset: 312
  php.instruction.extra: 20
  php.instruction.line: 24
  php.instruction.opcode: 28
  php.instruction.size: 32
  php.string.bytes: 24
  php.string.length: 16
confirmed:
  libc.dtv.pointer: probe
  libc.dtv.stride: probe
  libc.tsd.offset: probe
  libc.tsd.pointer: probe
  libc.tsd.stride: none
  php.class.name: dwarf
  php.executor.frame: dwarf
  php.executor.precision: dwarf
  php.frame.function: dwarf
  php.frame.object: dwarf
  php.frame.position: dwarf
  php.frame.previous: dwarf
  php.function.class: dwarf
  php.function.code: dwarf
  php.function.file: dwarf
  php.function.first_line: dwarf
  php.function.length: dwarf
  php.function.name: dwarf
  php.generator.delegate: dwarf
  php.generator.frame: dwarf
  php.globals.tls_model: probe
  php.globals.tls_offset: symbol
  php.instruction.extra: dwarf
  php.instruction.line: dwarf
  php.instruction.opcode: dwarf
  php.instruction.size: dwarf
  php.string.bytes: dwarf
  php.string.length: dwarf
ways:
- static-tls
- dtv
- pthread-key
stacks:
  callback:
    main:
    - '{main} (callback.php:42)'
    - usort
    - Lazy::compare (callback.php:20)
    - Lazy::__get (callback.php:10)
    - preg_replace_callback
    - Lazy::__call (callback.php:15)
    - ReflectionFunction::invoke
    - pèse (callback.php:33)
    - implode
    - class@anonymous::__toString (callback.php:29)
    - '{main} (callback.php(29) : eval()''d code)'
    - 読む (callback.php:38)
    - park (stackproof.php)
  calls:
    fibonacci:
    - '{main}'
    - churn
    - step
    - fibonacci
    measure:
    - '{main}'
    - churn
    - step
    - Token::__construct
    - measure
    scale:
    - '{main}'
    - churn
    - step
    - scale
  chain:
    main:
    - '{main} (chain.php:25)'
    - main (chain.php:22)
    - Shelf::arrange (chain.php:10)
    - array_map
    - Shelf::{closure:Shelf::arrange():10} (chain.php:10)
    - weigh (chain.php:16)
    - park (stackproof.php)
  coroutines:
    count_up:
    - '{main}'
    - churn
    - step
    - count_up
    produce:
    - '{main}'
    - churn
    - step
    - relay
    - produce
  fibers:
    main:
    - '{main} (fibers.php:20)'
    - Fiber::start
    - consume (fibers.php:14)
    - Fiber::resume
    - produce (fibers.php:9)
    - park (stackproof.php)
  fork:
    main:
    - '{main} (fork.php:17)'
    - serve (fork.php:8)
    - park (stackproof.php)
    'main #2':
    - '{main} (fork.php:17)'
    - supervise (fork.php:13)
    - park (stackproof.php)
  generators:
    main:
    - '{main} (generators.php:33)'
    - Generator::current
    - consume (generators.php:28)
    - collect (generators.php:23)
    - gather (generators.php:18)
    - relay (generators.php:13)
    - produce (generators.php:8)
    - park (stackproof.php)
  jit: {}
  overflow:
    main:
    - '[cut]'
    - 1022 times descend (overflow.php:9)
    - descend (overflow.php:11)
    - park (stackproof.php)
  recursion:
    main:
    - '{main} (recursion.php:14)'
    - 1000 times descend (recursion.php:9)
    - descend (recursion.php:11)
    - park (stackproof.php)
  shares:
    callee:
    - '{main}'
    - churn
    - step
    - calling
    - callee
    deep:
    - '{main}'
    - churn
    - step
    - 31 times descend
    - deep
    in_c:
    - '{main}'
    - churn
    - step
    - in_c
    in_generator:
    - '{main}'
    - churn
    - step
    - Generator::send
    - in_generator
    shallow:
    - '{main}'
    - churn
    - step
    - shallow
code:
  __tls_get_addr:
  - mov rdx, fs:[8]
  - mov rax, [<address>]
  - cmp [rdx], rax
  - jne @12
  - mov rax, [rdi]
  - shl rax, 4
  - mov rax, [rdx+rax]
  - cmp rax, 0xffffffffffffffff
  - je @12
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
  pthread_getspecific:
  - cmp edi, 0x1f
  - ja @24
  - mov eax, edi
  - add rax, 0x31
  - shl rax, 4
  - add rax, fs:[0x10]
  - mov rdx, [rax+8]
  - test rdx, rdx
  - je @20
  - mov edi, edi
  - lea rcx, [<address>]
  - mov rsi, [rax]
  - shl rdi, 4
  - cmp [rcx+rdi], rsi
  - jne @19
  - mov rax, rdx
  - ret
  - nop [rax+rax]
  - mov qword ptr [rax+8], 0
  - xor edx, edx
  - mov rax, rdx
  - ret
  - xchg ax, ax
  - cmp edi, 0x3ff
  - ja @20
  - mov edx, edi
  - mov eax, edi
  - and edx, 0x1f
  - shr eax, 5
  - mov rax, fs:[rax*8+0x510]
  - test rax, rax
  - je @20
  - shl rdx, 4
  - add rax, rdx
  - jmp @7
  tsrm_get_ls_cache:
  - sub rsp, 8
  - mov edi, [<address>]
  - call pthread_getspecific
  - add rsp, 8
  - ret
  - jmp qword ptr [<address>]
  zend_is_executing:
  - mov rax, 0xfffffffffffffff8
  - mov rdx, fs:[rax]
  - mov rax, [<address>]
  - cmp qword ptr [rdx+rax+0x1e8], 0
  - setne al
  - ret
