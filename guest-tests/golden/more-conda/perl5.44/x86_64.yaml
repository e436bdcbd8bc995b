# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 5.44.0
facts:
  libc.dtv.pointer: 8
  libc.dtv.stride: 16
  libc.tsd.offset: 792
  libc.tsd.pointer: 16
  libc.tsd.stride: 16
  perl.context.cop: 16
  perl.context.depth: 80
  perl.context.size: 104
  perl.context.sub: 72
  perl.cop.file: 48
  perl.cop.line: 36
  perl.current_context.tls_model: dtv
  perl.current_context.tls_offset: 0
  perl.glob.effective: 56
  perl.glob.name: 32
  perl.glob.stash: 40
  perl.hash.extra: 32
  perl.hash.name_count: 28
  perl.interpreter.cop: 208
  perl.interpreter.default_glob: 184
  perl.interpreter.stack: 224
  perl.key.bytes: 8
  perl.key.length: 4
  perl.stack.contexts: 8
  perl.stack.previous: 16
  perl.stack.top: 32
  perl.sub.depth: 96
  perl.sub.flags: 92
  perl.sub.name: 56
  perl.sub.stash: 32
  perl.value.contents: 16
confirmed:
  libc.dtv.pointer: probe
  libc.dtv.stride: probe
  libc.tsd.offset: probe
  libc.tsd.pointer: probe
  libc.tsd.stride: none
  perl.context.cop: headers
  perl.context.depth: headers
  perl.context.size: headers
  perl.context.sub: headers
  perl.cop.file: headers
  perl.cop.line: headers
  perl.current_context.tls_model: probe
  perl.current_context.tls_offset: symbol
  perl.glob.effective: headers
  perl.glob.name: headers
  perl.glob.stash: headers
  perl.hash.extra: headers
  perl.hash.name_count: headers
  perl.interpreter.cop: headers
  perl.interpreter.default_glob: headers
  perl.interpreter.stack: headers
  perl.key.bytes: headers
  perl.key.length: headers
  perl.stack.contexts: headers
  perl.stack.previous: headers
  perl.stack.top: headers
  perl.sub.depth: headers
  perl.sub.flags: headers
  perl.sub.name: headers
  perl.sub.stash: headers
  perl.value.contents: headers
ways:
- pthread-key
- dtv
- global
stacks:
  callback:
    main:
    - (main) (callback.pl:35)
    - Lazy::__ANON__ (callback.pl:9)
    - main::compare (callback.pl:13)
    - main::by_weight (callback.pl:17)
    - main::pèse (callback.pl:21)
    - main::__ANON__ (callback.pl:21)
    - main::look_up (callback.pl:26)
    - (eval) ((eval 1))
    - lexical (callback.pl:25)
    - main::読む (callback.pl:30)
    - Stackproof::park (Stackproof.pm)
  calls:
    main::fibonacci:
    - (main)
    - Stackproof::churn
    - main::step
    - main::fibonacci
    main::measure:
    - (main)
    - Stackproof::churn
    - main::step
    - Token::new
    - main::measure
    main::scale:
    - (main)
    - Stackproof::churn
    - main::step
    - main::scale
  chain:
    main:
    - (main) (chain.pl:22)
    - main::main (chain.pl:19)
    - Shelf::arrange (chain.pl:13)
    - (eval) (chain.pl:13)
    - main::__ANON__ (chain.pl:19)
    - main::weigh (chain.pl:7)
    - Stackproof::park (Stackproof.pm)
  exceptions:
    main::combine:
    - (main)
    - Stackproof::churn
    - main::step
    - main::__ANON__
    - main::combine
    main::fail:
    - (main)
    - Stackproof::churn
    - main::step
    - (eval)
    - main::fail
    main::weigh:
    - (main)
    - Stackproof::churn
    - main::step
    - main::weigh
  fork:
    main:
    - (main) (fork.pl:14)
    - main::serve (fork.pl:7)
    - Stackproof::park (Stackproof.pm)
    'main #2':
    - (main) (fork.pl:15)
    - main::supervise (fork.pl:11)
    - Stackproof::park (Stackproof.pm)
  overflow:
    main:
    - '[cut]'
    - 1022 times main::descend (overflow.pl:8)
    - main::descend (overflow.pl:9)
    - Stackproof::park (Stackproof.pm)
  recursion:
    main:
    - (main) (recursion.pl:12)
    - 1000 times main::descend (recursion.pl:8)
    - main::descend (recursion.pl:9)
    - Stackproof::park (Stackproof.pm)
  shares:
    main::callee:
    - (main)
    - Stackproof::churn
    - main::step
    - main::calling
    - main::callee
    main::deep:
    - (main)
    - Stackproof::churn
    - main::step
    - 31 times main::descend
    - main::deep
    main::in_c:
    - (main)
    - Stackproof::churn
    - main::step
    - main::in_c
    main::shallow:
    - (main)
    - Stackproof::churn
    - main::step
    - main::shallow
  threads:
    fetcher:
    - (main) (threads.pl:22)
    - (eval) (threads.pl:22)
    - main::fetch (threads.pl:12)
    - Stackproof::park (Stackproof.pm)
    main:
    - (main) (threads.pl:24)
    - Stackproof::park (Stackproof.pm)
    parser:
    - (main) (threads.pl:23)
    - (eval) (threads.pl:23)
    - main::descend (threads.pl:17)
    - main::descend (threads.pl:17)
    - main::descend (threads.pl:19)
    - Stackproof::park (Stackproof.pm)
code:
  Perl_ckwarn:
  - mov rax, [rdi+0xd0]
  - test rax, rax
  - je @8
  - cmp qword ptr [rax+0x40], 0
  - je @8
  - jmp <address>
  - nop [rax+rax]
  - movzx eax, byte ptr [rdi+0xb4]
  - and eax, 1
  - ret
  Perl_cxinc:
  - push r15
  - mov r15, 0x276276276276276
  - push r14
  - push r13
  - push r12
  - push rbp
  - push rbx
  - sub rsp, 8
  - mov r14, [rdi+0xe0]
  - movsxd rbx, [r14+0x24]
  - lea eax, [rbx+rbx*2]
  - mov r12d, eax
  - shr r12d, 0x1f
  - add r12d, eax
  - sar r12d, 1
  - movsxd rbp, r12d
  - lea rsi, [rbp+1]
  - cmp r15, rsi
  - jb @49
  - mov r13, rdi
  - imul rsi, 0x68
  - mov rdi, [r14+8]
  - sub rbp, rbx
  - call qword ptr [<address>]
  - mov [r14+8], rax
  - mov rax, [r13+0xe0]
  - mov [rax+0x24], r12d
  - cmp r15, rbp
  - jb @49
  - mov rax, [r13+0xe0]
  - lea rdi, [rbx+1]
  - mov esi, 0xab
  - imul rdx, rbp, 0x68
  - imul rdi, 0x68
  - add rdi, [rax+8]
  - call qword ptr [<address>]
  - mov rax, [r13+0xe0]
  - mov eax, [rax+0x20]
  - add rsp, 8
  - pop rbx
  - pop rbp
  - inc eax
  - pop r12
  - pop r13
  - pop r14
  - pop r15
  - ret
  - nop [rax]
  - call <address>
  - push rbp
  - push rbx
  - sub rsp, 0x18
  - test rsi, rsi
  - je <address>
  - test rdi, rdi
  - je <address>
  - mov [rsp+8], rsi
  - mov [rsp], rdi
  - call qword ptr [<address>]
  - mov rsi, [rsp+8]
  - mov rdi, [rsp]
  - mov ebp, [rax]
  - mov rbx, rax
  - call qword ptr [<address>]
  - test rax, rax
  - je <address>
  - mov [rbx], ebp
  - add rsp, 0x18
  - pop rbx
  - pop rbp
  - ret
  Perl_find_rundefsv:
  - mov rsi, [rdi+0xb8]
  - mov rax, [rsi+0x10]
  - mov rax, [rax]
  - test rax, rax
  - je @8
  - ret
  - nop [rax]
  - sub rsp, 8
  - xor edx, edx
  - call qword ptr [<address>]
  - mov rax, [rax+0x10]
  - mov rax, [rax]
  - add rsp, 8
  - ret
  Perl_set_context:
  - push rbx
  - mov rbx, rdi
  - lea rdi, [<address>]
  - call qword ptr [<address>]
  - mov rsi, rbx
  - mov [rax], rbx
  - mov rax, [<address>]
  - mov edi, [rax]
  - call qword ptr [<address>]
  - test eax, eax
  - jne @22
  - mov rax, [<address>]
  - mov eax, [rax]
  - test eax, eax
  - jne @20
  - mov rdi, rbx
  - pop rbx
  - jmp qword ptr [<address>]
  - nop [rax]
  - pop rbx
  - ret
  - mov esi, eax
  - lea rdi, [<address>]
  - xor eax, eax
  - call qword ptr [<address>]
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
