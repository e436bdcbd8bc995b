# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 3.3.8
facts:
  libc.dtv.pointer: 0
  libc.dtv.stride: 16
  ruby.array.length: 16
  ruby.array.pointer: 32
  ruby.current_ec.tls_model: tlsdesc
  ruby.current_ec.tls_offset: 8
  ruby.ec.cfp: 16
  ruby.ec.thread: 48
  ruby.ec.vm_stack: 0
  ruby.ec.vm_stack_size: 8
  ruby.frame.ep: 32
  ruby.frame.iseq: 16
  ruby.frame.pc: 0
  ruby.frame.size: 56
  ruby.id.last_operator: 169
  ruby.iseq.body: 16
  ruby.iseq.encoded: 8
  ruby.iseq.label: 80
  ruby.iseq.line_entries: 112
  ruby.iseq.line_entry_count: 128
  ruby.iseq.line_entry_size: 12
  ruby.iseq.line_index: 136
  ruby.iseq.path: 64
  ruby.iseq.size: 4
  ruby.method.definition: 16
  ruby.method.original_id: 32
  ruby.objspace.during_gc_bit: 133
  ruby.objspace.gc_count: 1392
  ruby.ractor.running_ec: 400
  ruby.string.embedded: 24
  ruby.string.length: 16
  ruby.string.pointer: 24
  ruby.thread.self: 16
  ruby.vm.objspace: 1328
confirmed:
  libc.dtv.pointer: none
  libc.dtv.stride: none
  ruby.array.length: headers
  ruby.array.pointer: headers
  ruby.current_ec.tls_model: probe
  ruby.current_ec.tls_offset: none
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
  ruby.ractor.running_ec: headers
  ruby.string.embedded: headers
  ruby.string.length: headers
  ruby.string.pointer: headers
  ruby.thread.self: headers
  ruby.vm.objspace: headers
ways:
- tlsdesc-static
- main-ractor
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
  ractors:
    encoder:
    - block in <main> (ractors.rb:17)
    - encode (ractors.rb:10)
    - park (stackproof.rb)
    main:
    - <main> (ractors.rb:19)
    - park (stackproof.rb)
    uploader:
    - block in <main> (ractors.rb:18)
    - upload (ractors.rb:14)
    - each
    - block in upload (ractors.rb:14)
    - park (stackproof.rb)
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
  __tls_get_addr:
  - 'hint #0x22'
  - mrs x1, tpidr_el0
  - adrp x3, <address>
  - add x2, x3, <low>
  - ldr x1, [x1]
  - ldr x2, [x2]
  - ldr x4, [x1]
  - cmp x4, x2
  - b.ne @18
  - ldr x2, [x0]
  - 'lsl x2, x2, #0x4'
  - ldr x2, [x1, x2]
  - 'cmn x2, #0x1'
  - b.eq @30
  - 'ldr x0, [x0, #0x8]'
  - add x0, x2, x0
  - ret
  - adrp x2, <address>
  - add x2, x2, <low>
  - ldr w2, [x2]
  - cbz w2, @27
  - adrp x4, <address>
  - ldr x2, [x0]
  - ldr x4, [x4, <low>]
  - cmp x2, x4
  - b.lo @11
  - add x3, x3, <low>
  - ldar x1, [x3]
  - b <address>
  - 'mov x2, #0x0'
  - b <address>
  eval loop:
  - hot
  rb_during_gc:
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - ldr x0, [x0]
  - cbz x0, @9
  - 'ldr x0, [x0, #0x530]'
  - 'ldr x0, [x0, #0x10]'
  - 'ubfx w0, w0, #0x5, #0x1'
  - ret
  - 'mov w0, #0x0'
  - ret
  rb_gc_count:
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - ldr x0, [x0]
  - 'ldr x0, [x0, #0x530]'
  - 'ldr x0, [x0, #0x570]'
  - ret
  rb_id2str:
  - 'cmp x0, #0xa9'
  - 'lsr x2, x0, #0x4'
  - csel x0, x2, x0, hi
  - 'mov w1, #0x0'
  - b <address>
  - paciasp
  - 'sub sp, sp, #0x40'
  - adrp x2, <address>
  - ldr x2, [x2, <low>]
  - 'stp x29, x30, [sp, #0x10]'
  - 'add x29, sp, #0x10'
  - 'stp x21, x22, [sp, #0x30]'
  - adrp x21, <address>
  - ldr x21, [x21, <low>]
  - 'stp x19, x20, [sp, #0x20]'
  - mov w19, w0
  - ldr x3, [x2]
  - 'str x3, [sp, #0x8]'
  - 'mov x3, #0x0'
  - mov w20, w1
  - ldr x22, [x21]
  - cbz x22, <address>
  - 'mov x21, #0x0'
  - cbz w0, <address>
  - adrp x0, <address>
  - ldr w1, [x0, <low>]
  - cmp w19, w1
  - b.hi <address>
  - add x0, x0, <low>
  - 'lsr w1, w19, #0x9'
  - 'ldr x0, [x0, #0x10]'
  - ldr x2, [x0]
  - 'tbnz w2, #0xd, <address>'
  - 'ldr x2, [x0, #0x10]'
  - cmp x1, x2
  - b.hs <address>
  - bl rb_ary_entry
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  rb_thread_current:
  - paciasp
  - 'stp x29, x30, [sp, #-0x10]!'
  - mov x29, sp
  - bl <address>
  - 'ldr x0, [x0, #0x30]'
  - 'ldp x29, x30, [sp], #0x10'
  - autiasp
  - 'ldr x0, [x0, #0x10]'
  - ret
  - paciasp
  - mrs x1, tpidr_el0
  - 'stp x29, x30, [sp, #-0x10]!'
  - mov x29, sp
  - adrp x0, <address>
  - ldr x2, [x0, <low>]
  - add x0, x0, <low>
  - blr x2
  - ldr x0, [x1, x0]
  - 'ldp x29, x30, [sp], #0x10'
  - autiasp
  - ret
  rb_thread_main:
  - adrp x0, <address>
  - ldr x0, [x0, <low>]
  - ldr x0, [x0]
  - cbz x0, @8
  - 'ldr x0, [x0, #0x198]'
  - 'ldr x0, [x0, #0x10]'
  - ret
  - paciasp
  - 'stp x29, x30, [sp, #-0x10]!'
  - mov x29, sp
  - bl <address>
  - 'ldr x0, [x0, #0x30]'
  - cbz x0, @20
  - 'ldr x0, [x0, #0x18]'
  - 'ldp x29, x30, [sp], #0x10'
  - autiasp
  - 'ldr x0, [x0, #0x198]'
  - 'ldr x0, [x0, #0x10]'
  - ret
  - 'ldr x0, [x0, #0x198]'
  - 'brk #0x3e8'
