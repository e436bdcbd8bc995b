# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 5.36.0
facts:
  libc.dtv.pointer: 0
  libc.dtv.stride: 16
  libc.tsd.offset: -1576
  libc.tsd.stride: 16
  perl.context.cop: 16
  perl.context.depth: 80
  perl.context.size: 104
  perl.context.sub: 72
  perl.cop.file: 48
  perl.cop.line: 36
  perl.current_context.tls_model: static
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
  libc.tsd.stride: none
  perl.context.cop: headers
  perl.context.depth: headers
  perl.context.size: headers
  perl.context.sub: headers
  perl.cop.file: headers
  perl.cop.line: headers
  perl.current_context.tls_model: probe
  perl.current_context.tls_offset: probe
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
- static-tls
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
  - 'ldr x3, [x0, #0xd0]'
  - mov x2, x0
  - cbz x3, @7
  - 'ldr x3, [x3, #0x40]'
  - cbz x3, @7
  - b <address>
  - 'ldrb w0, [x2, #0xb4]'
  - 'and w0, w0, #0x1'
  - ret
  Perl_cxinc:
  - 'stp x29, x30, [sp, #-0x40]!'
  - mov x29, sp
  - 'stp x19, x20, [sp, #0x10]'
  - 'stp x21, x22, [sp, #0x20]'
  - 'stp x23, x24, [sp, #0x30]'
  - 'mov x24, #0x6276'
  - 'movk x24, #0x7627, lsl #16'
  - 'ldr x23, [x0, #0xe0]'
  - 'movk x24, #0x2762, lsl #32'
  - 'movk x24, #0x276, lsl #48'
  - 'ldr w1, [x23, #0x24]'
  - 'add w2, w1, w1, lsl #1'
  - 'add w2, w2, w2, lsr #31'
  - 'asr w20, w2, #0x1'
  - sxtw x21, w20
  - 'add x2, x21, #0x1'
  - cmp x2, x24
  - b.hi @51
  - mov x22, x0
  - sxtw x19, w1
  - 'ldr x0, [x23, #0x8]'
  - 'add x1, x2, x2, lsl #1'
  - 'add x1, x2, x1, lsl #2'
  - 'lsl x1, x1, #0x3'
  - bl Perl_safesysrealloc
  - 'str x0, [x23, #0x8]'
  - sub x4, x21, x19
  - 'ldr x0, [x22, #0xe0]'
  - 'str w20, [x0, #0x24]'
  - cmp x4, x24
  - b.hi @51
  - 'ldr x5, [x22, #0xe0]'
  - 'add x3, x19, #0x1'
  - 'add x2, x4, x4, lsl #1'
  - 'mov w1, #0xab'
  - 'add x0, x3, x3, lsl #1'
  - 'ldr x5, [x5, #0x8]'
  - 'add x0, x3, x0, lsl #2'
  - 'add x2, x4, x2, lsl #2'
  - 'add x0, x5, x0, lsl #3'
  - 'lsl x2, x2, #0x3'
  - bl memset
  - 'ldr x0, [x22, #0xe0]'
  - 'ldp x19, x20, [sp, #0x10]'
  - 'ldr w0, [x0, #0x20]'
  - 'ldp x21, x22, [sp, #0x20]'
  - 'add w0, w0, #0x1'
  - 'ldp x23, x24, [sp, #0x30]'
  - 'ldp x29, x30, [sp], #0x40'
  - ret
  - bl Perl_croak_memory_wrap
  - 'stp x29, x30, [sp, #-0x30]!'
  - mov x29, sp
  - 'stp x19, x20, [sp, #0x10]'
  - mov x20, x0
  - cbz x1, <address>
  - mov x19, x1
  - 'stp x21, x22, [sp, #0x20]'
  - bl __errno_location
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  - ldr w22, [x0]
  - mov x21, x0
  - cbz x20, <address>
  - mov x1, x19
  - mov x0, x20
  - bl realloc
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  - cbz x0, <address>
  - str w22, [x21]
  - 'ldp x19, x20, [sp, #0x10]'
  - 'ldp x21, x22, [sp, #0x20]'
  - 'ldp x29, x30, [sp], #0x30'
  - ret
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  Perl_find_rundefsv:
  - 'ldr x1, [x0, #0xb8]'
  - 'ldr x2, [x1, #0x10]'
  - ldr x2, [x2]
  - cbz x2, @7
  - mov x0, x2
  - ret
  - 'stp x29, x30, [sp, #-0x10]!'
  - mov x29, sp
  - bl Perl_gv_add_by_type
  - 'ldr x0, [x0, #0x10]'
  - 'ldp x29, x30, [sp], #0x10'
  - ldr x2, [x0]
  - mov x0, x2
  - ret
  Perl_set_context:
  - adrp x4, <address>
  - ldr x4, [x4, <low>]
  - 'stp x29, x30, [sp, #-0x10]!'
  - 'mov x2, #0x0'
  - 'movk x2, #0x10'
  - mrs x3, tpidr_el0
  - mov x29, sp
  - mov x1, x0
  - str x0, [x3, x2]
  - ldr w0, [x4]
  - bl pthread_setspecific
  - cbnz w0, @15
  - 'ldp x29, x30, [sp], #0x10'
  - ret
  - mov w1, w0
  - adrp x0, <address>
  - add x0, x0, <low>
  - bl Perl_croak_nocontext
  __tls_get_addr:
  - mrs x1, tpidr_el0
  - adrp x3, <address>
  - add x2, x3, <low>
  - ldr x1, [x1]
  - ldr x2, [x2]
  - ldr x4, [x1]
  - cmp x4, x2
  - b.ne @17
  - ldr x2, [x0]
  - 'lsl x2, x2, #0x4'
  - ldr x2, [x1, x2]
  - 'cmn x2, #0x1'
  - b.eq @29
  - 'ldr x0, [x0, #0x8]'
  - add x0, x2, x0
  - ret
  - adrp x2, <address>
  - add x2, x2, <low>
  - ldr w2, [x2]
  - cbz w2, @26
  - adrp x4, <address>
  - ldr x2, [x0]
  - ldr x4, [x4, <low>]
  - cmp x2, x4
  - b.lo @10
  - add x3, x3, <low>
  - ldar x1, [x3]
  - b <address>
  - 'mov x2, #0x0'
  - b <address>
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
