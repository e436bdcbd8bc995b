# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 5.40.1
facts:
  perl.context.cop: 16
  perl.context.depth: 80
  perl.context.size: 104
  perl.context.sub: 72
  perl.cop.file: 48
  perl.cop.line: 36
  perl.glob.effective: 56
  perl.glob.name: 32
  perl.glob.stash: 40
  perl.hash.extra: 32
  perl.hash.name_count: 28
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
  perl.context.cop: dwarf
  perl.context.depth: dwarf
  perl.context.size: dwarf
  perl.context.sub: dwarf
  perl.cop.file: dwarf
  perl.cop.line: dwarf
  perl.glob.effective: dwarf
  perl.glob.name: dwarf
  perl.glob.stash: dwarf
  perl.hash.extra: dwarf
  perl.hash.name_count: dwarf
  perl.key.bytes: dwarf
  perl.key.length: dwarf
  perl.stack.contexts: dwarf
  perl.stack.previous: dwarf
  perl.stack.top: dwarf
  perl.sub.depth: dwarf
  perl.sub.flags: dwarf
  perl.sub.name: dwarf
  perl.sub.stash: dwarf
  perl.value.contents: dwarf
ways:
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
  threads: {}
code:
  Perl_cxinc:
  - push r14
  - push r13
  - push r12
  - push rbp
  - push rbx
  - mov r14, [<address>]
  - mov ebx, [r14+0x24]
  - lea eax, [rbx+rbx*2]
  - mov r12d, eax
  - shr r12d, 0x1f
  - add r12d, eax
  - sar r12d, 1
  - movsxd rbp, r12d
  - lea rax, [rbp+1]
  - mov rdx, 0x276276276276276
  - cmp rdx, rax
  - jb @52
  - movsxd r13, ebx
  - lea rdx, [rax+rax*2]
  - lea rsi, [rax+rdx*4]
  - shl rsi, 3
  - mov rdi, [r14+8]
  - call Perl_safesysrealloc
  - mov [r14+8], rax
  - mov rcx, [<address>]
  - mov [rcx+0x24], r12d
  - mov rax, rbp
  - sub rax, r13
  - mov rdx, 0x276276276276276
  - cmp rdx, rax
  - jb @53
  - lea rdx, [rax+rax*2]
  - lea rdx, [rax+rdx*4]
  - shl rdx, 3
  - movsxd rbx, ebx
  - add rbx, 1
  - lea rax, [rbx+rbx*2]
  - lea rsi, [rbx+rax*4]
  - mov rax, [rcx+8]
  - lea rdi, [rax+rsi*8]
  - mov esi, 0xab
  - call memset
  - mov rax, [<address>]
  - mov eax, [rax+0x20]
  - add eax, 1
  - pop rbx
  - pop rbp
  - pop r12
  - pop r13
  - pop r14
  - ret
  - call <address>
  - call <address>
  - push r13
  - push r12
  - push rbp
  - push rbx
  - sub rsp, 8
  - mov rbp, rdi
  - test rsi, rsi
  - je <address>
  - mov rbx, rsi
  - test rdi, rdi
  - je <address>
  - call __errno_location
  - jmp qword ptr [<address>]
  - mov r12, rax
  - mov r13d, [rax]
  - mov rsi, rbx
  - mov rdi, rbp
  - call realloc
  - jmp qword ptr [<address>]
  - test rax, rax
  - je <address>
  - mov [r12], r13d
  - add rsp, 8
  - pop rbx
  - pop rbp
  - pop r12
  - pop r13
  - ret
  - jmp qword ptr [<address>]
  eval loop:
  - hot
