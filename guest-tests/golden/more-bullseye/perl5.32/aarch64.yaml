# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 5.32.1
facts:
  libc.tsd.offset: -1512
  libc.tsd.stride: 16
  perl.context.cop: 16
  perl.context.depth: 80
  perl.context.size: 104
  perl.context.sub: 72
  perl.cop.file: 48
  perl.cop.line: 36
  perl.glob.effective: 56
  perl.glob.name: 32
  perl.glob.stash: 40
  perl.hash.last_bucket: 24
  perl.hash.name_count: 28
  perl.interpreter.cop: 224
  perl.interpreter.default_glob: 192
  perl.interpreter.stack: 240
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
  libc.tsd.offset: probe
  libc.tsd.stride: none
  perl.context.cop: headers
  perl.context.depth: headers
  perl.context.size: headers
  perl.context.sub: headers
  perl.cop.file: headers
  perl.cop.line: headers
  perl.glob.effective: headers
  perl.glob.name: headers
  perl.glob.stash: headers
  perl.hash.last_bucket: headers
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
  - 'ldr x3, [x0, #0xe0]'
  - mov x2, x0
  - cbz x3, @7
  - 'ldr x3, [x3, #0x40]'
  - cbz x3, @7
  - b <address>
  - 'ldrb w0, [x2, #0xc8]'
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
  - 'ldr x23, [x0, #0xf0]'
  - 'movk x24, #0x2762, lsl #32'
  - 'movk x24, #0x276, lsl #48'
  - 'ldr w1, [x23, #0x24]'
  - 'add w20, w1, w1, lsl #1'
  - sxtw x19, w1
  - 'add w20, w20, w20, lsr #31'
  - 'asr w20, w20, #0x1'
  - 'add w1, w20, #0x1'
  - cmp x24, w1, sxtw
  - b.lo @50
  - 'mov w2, #0x68'
  - mov x21, x0
  - 'ldr x0, [x23, #0x8]'
  - smull x1, w1, w2
  - sxtw x22, w20
  - bl Perl_safesysrealloc
  - 'str x0, [x23, #0x8]'
  - sub x2, x22, x19
  - 'ldr x0, [x21, #0xf0]'
  - 'str w20, [x0, #0x24]'
  - cmp x2, x24
  - b.hi @50
  - 'ldr x0, [x21, #0xf0]'
  - 'add x3, x19, #0x1'
  - 'add x4, x2, x2, lsl #1'
  - 'mov w1, #0xab'
  - 'add x5, x3, x3, lsl #1'
  - 'ldr x0, [x0, #0x8]'
  - 'add x3, x3, x5, lsl #2'
  - 'add x2, x2, x4, lsl #2'
  - 'add x0, x0, x3, lsl #3'
  - 'lsl x2, x2, #0x3'
  - bl memset
  - 'ldr x0, [x21, #0xf0]'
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
  - cbnz x1, <address>
  - cbz x0, <address>
  - bl free
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  - 'mov x0, #0x0'
  - 'ldp x19, x20, [sp, #0x10]'
  - 'ldp x29, x30, [sp], #0x30'
  - ret
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  Perl_find_rundefsv:
  - 'ldr x1, [x0, #0xc0]'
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
  eval loop:
  - hot
  pthread_getspecific:
  - mov w1, w0
  - 'cmp w0, #0x1f'
  - b.hi @21
  - mrs x0, tpidr_el0
  - 'add w2, w1, #0x11'
  - 'sub x0, x0, #0x700'
  - 'add x2, x0, x2, lsl #4'
  - 'ldr x0, [x2, #0x8]'
  - cbz x0, @17
  - 'ubfiz x1, x1, #0x4, #0x20'
  - adrp x3, <address>
  - add x3, x3, <low>
  - ldr x4, [x2]
  - ldr x1, [x3, x1]
  - cmp x1, x4
  - b.ne @18
  - ret
  - 'mov x0, #0x0'
  - 'str xzr, [x2, #0x8]'
  - ret
  - 'cmp w0, #0x3ff'
  - b.hi @33
  - mrs x0, tpidr_el0
  - 'lsr w3, w1, #0x5'
  - 'sub x0, x0, #0x700'
  - 'add x3, x3, #0x62'
  - 'and w2, w1, #0x1f'
  - 'ldr x0, [x0, x3, lsl #3]'
  - cbz x0, @17
  - 'ubfiz x2, x2, #0x4, #0x5'
  - add x2, x0, x2
  - b @8
  - 'mov x0, #0x0'
  - ret
