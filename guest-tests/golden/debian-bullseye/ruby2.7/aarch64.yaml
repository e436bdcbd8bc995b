# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 2.7.4
facts:
  libc.tsd.offset: -1512
  libc.tsd.stride: 16
  ruby.array.length: 16
  ruby.array.pointer: 32
  ruby.ec.cfp: 16
  ruby.ec.thread: 56
  ruby.ec.vm_stack: 0
  ruby.ec.vm_stack_size: 8
  ruby.frame.ep: 32
  ruby.frame.iseq: 16
  ruby.frame.pc: 0
  ruby.frame.size: 56
  ruby.id.last_operator: 168
  ruby.iseq.body: 16
  ruby.iseq.encoded: 8
  ruby.iseq.label: 80
  ruby.iseq.line_entries: 120
  ruby.iseq.line_entry_count: 136
  ruby.iseq.line_entry_size: 8
  ruby.iseq.line_index: 144
  ruby.iseq.path: 64
  ruby.iseq.size: 4
  ruby.method.definition: 16
  ruby.method.original_id: 32
  ruby.objspace.during_gc_bit: 133
  ruby.objspace.gc_count: 424
  ruby.string.embedded: 16
  ruby.string.length: 16
  ruby.string.pointer: 24
  ruby.thread.ec: 32
  ruby.thread.self: 16
  ruby.vm.objspace: 1176
confirmed:
  libc.tsd.offset: probe
  libc.tsd.stride: none
  ruby.array.length: headers
  ruby.array.pointer: headers
  ruby.ec.cfp: headers
  ruby.ec.thread: headers
  ruby.ec.vm_stack: headers
  ruby.ec.vm_stack_size: headers
  ruby.frame.ep: headers
  ruby.frame.iseq: headers
  ruby.frame.pc: headers
  ruby.frame.size: headers
  ruby.id.last_operator: none
  ruby.iseq.body: headers
  ruby.iseq.encoded: headers
  ruby.iseq.label: headers
  ruby.iseq.line_entries: headers
  ruby.iseq.line_entry_count: headers
  ruby.iseq.line_entry_size: headers
  ruby.iseq.line_index: headers
  ruby.iseq.path: headers
  ruby.iseq.size: headers
  ruby.method.definition: headers
  ruby.method.original_id: headers
  ruby.objspace.during_gc_bit: stacks
  ruby.objspace.gc_count: probe
  ruby.string.embedded: headers
  ruby.string.length: headers
  ruby.string.pointer: headers
  ruby.thread.ec: headers
  ruby.thread.self: headers
  ruby.vm.objspace: headers
ways:
- pthread-key
- global
stacks:
  callback:
    main:
    - <main> (callback.rb:31)
    - new
    - initialize (callback.rb:11)
    - <
    - <=> (callback.rb:15)
    - gsub
    - block in <=> (callback.rb:15)
    - public_send
    - block in <class:Lazy> (callback.rb:19)
    - block (2 levels) in <class:Lazy> (callback.rb:19)
    - method_missing (callback.rb:23)
    - 読む_by_a_name_too_long_to_lie_inside_its_string (callback.rb:27)
    - park (stackproof.rb)
  calls:
    block in scale:
    - <main>
    - churn
    - block in <main>
    - scale
    - sum
    - block in scale
    fibonacci:
    - <main>
    - churn
    - block in <main>
    - fibonacci
    measure:
    - <main>
    - churn
    - block in <main>
    - new
    - initialize
    - measure
  chain:
    main:
    - <main> (chain.rb:24)
    - main (chain.rb:21)
    - arrange (chain.rb:9)
    - sort_by
    - each
    - block in arrange (chain.rb:10)
    - weigh (chain.rb:16)
    - block in weigh (chain.rb:15)
    - park (stackproof.rb)
  corners:
    main:
    - <main> (corners.rb:13)
    - long (generated.rb)
    - park (stackproof.rb)
  coroutines:
    consume:
    - <main>
    - churn
    - block in <main>
    - consume
    enumerate:
    - each
    - each
    - block in <main>
    - loop
    - block (2 levels) in <main>
    - enumerate
    produce:
    - block in <main>
    - loop
    - block (2 levels) in <main>
    - produce
  exceptions:
    fail_lookup:
    - <main>
    - churn
    - block in <main>
    - step
    - translate
    - fail_lookup
    recover:
    - <main>
    - churn
    - block in <main>
    - step
    - rescue in step
    - recover
    release:
    - <main>
    - churn
    - block in <main>
    - step
    - translate
    - ensure in translate
    - release
  fork:
    main:
    - <main> (fork.rb:15)
    - fork
    - block in <main> (fork.rb:15)
    - serve (fork.rb:8)
    - park (stackproof.rb)
    'main #2':
    - <main> (fork.rb:16)
    - supervise (fork.rb:12)
    - park (stackproof.rb)
  gc:
    '[gc]':
    - <main>
    - churn
    - block in <main>
    - collect
    - start
    - '[gc]'
    compute:
    - <main>
    - churn
    - block in <main>
    - compute
  generators:
    main:
    - each
    - each
    - block in consume (generators.rb:13)
    - produce (generators.rb:9)
    - park (stackproof.rb)
  jit: {}
  lifecycle:
    fetch:
    - block (2 levels) in <main>
    - fetch
    store:
    - block (2 levels) in <main>
    - store
  mixed:
    main:
    - <main> (mixed.rb:27)
    - main (mixed.rb:21)
    - cross
    - cross_from_ruby
    - relay
    - block in main (mixed.rb:23)
    - again (mixed.rb:14)
    - cross
    - cross_from_ruby
    - relay
    - block in again (mixed.rb:16)
    - park (stackproof.rb)
  overflow:
    main:
    - '[cut]'
    - 511 times ping (overflow.rb:8); pong (overflow.rb:12)
    - ping (overflow.rb:8)
    - park (stackproof.rb)
  parallel:
    busy:
    - block (2 levels) in <main>
    - busy
    idle:
    - block (2 levels) in <main>
    - idle
    steady:
    - block (2 levels) in <main>
    - steady
  ractors: {}
  recursion:
    main:
    - <main> (recursion.rb:12)
    - 1000 times descend (recursion.rb:8)
    - descend (recursion.rb:9)
    - park (stackproof.rb)
  shares:
    callee:
    - <main>
    - churn
    - block in <main>
    - calling
    - callee
    deep:
    - <main>
    - churn
    - block in <main>
    - 31 times descend
    - deep
    in_c:
    - <main>
    - churn
    - block in <main>
    - in_c
    in_fiber:
    - block in <main>
    - loop
    - block (2 levels) in <main>
    - in_fiber
    shallow:
    - <main>
    - churn
    - block in <main>
    - shallow
  syscalls:
    read_clock:
    - <main>
    - churn
    - block in <main>
    - read_clock
    read_zeros:
    - <main>
    - churn
    - block in <main>
    - read_zeros
  threads:
    fetcher:
    - block in start (threads.rb:32)
    - block in <main> (threads.rb:37)
    - fetch (threads.rb:10)
    - park (stackproof.rb)
    main:
    - <main> (threads.rb:40)
    - park (stackproof.rb)
    parser:
    - block in start (threads.rb:32)
    - block in <main> (threads.rb:38)
    - descend (threads.rb:14)
    - descend (threads.rb:14)
    - descend (threads.rb:16)
    - park (stackproof.rb)
    writer:
    - block in start (threads.rb:32)
    - block in <main> (threads.rb:39)
    - drain (threads.rb:21)
    - catch
    - block in drain (threads.rb:21)
    - flush (threads.rb:25)
    - park (stackproof.rb)
  yjit: {}
code:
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
  rb_during_gc:
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - ldr x0, [x0]
  - 'ldr x0, [x0, #0x498]'
  - 'ldr x0, [x0, #0x10]'
  - 'ubfx w0, w0, #0x5, #0x1'
  - ret
  rb_gc_count:
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - ldr x0, [x0]
  - 'ldr x0, [x0, #0x498]'
  - 'ldr x0, [x0, #0x1a8]'
  - ret
  rb_id2str:
  - 'cmp x0, #0xa8'
  - 'lsr x1, x0, #0x4'
  - csel w0, w1, w0, hi
  - cbz w0, @11
  - adrp x1, <address>
  - ldr w1, [x1, <low>]
  - cmp w0, w1
  - b.hi @11
  - 'mov w1, #0x0'
  - b <address>
  - 'mov x0, #0x0'
  - ret
  - 'stp x29, x30, [sp, #-0x20]!'
  - adrp x2, <address>
  - mov x29, sp
  - 'stp x19, x20, [sp, #0x10]'
  - mov w19, w0
  - mov w20, w1
  - ldr x0, [x2, <low>]
  - 'lsr w1, w19, #0x9'
  - ldr x2, [x0]
  - 'tbz w2, #0xd, <address>'
  - 'ldr x2, [x0, #0x10]'
  - cmp x1, x2
  - b.hs <address>
  - bl rb_ary_entry
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  rb_thread_current:
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - ldr x0, [x0]
  - 'ldr x0, [x0, #0x38]'
  - 'ldr x0, [x0, #0x10]'
  - ret
  ruby_native_thread_p:
  - 'stp x29, x30, [sp, #-0x10]!'
  - adrp x0, <address>
  - mov x29, sp
  - ldr w0, [x0, <low>]
  - bl pthread_getspecific
  - 'cmp x0, #0x0'
  - cset w0, ne
  - 'ldp x29, x30, [sp], #0x10'
  - ret
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
