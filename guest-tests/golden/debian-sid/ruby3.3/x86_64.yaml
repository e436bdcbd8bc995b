# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 3.3.8
facts:
  libc.dtv.pointer: 8
  libc.dtv.stride: 16
  ruby.array.length: 16
  ruby.array.pointer: 32
  ruby.current_ec.tls_model: dtv
  ruby.current_ec.tls_offset: 16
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
  ruby.ractor.running_ec: 384
  ruby.string.embedded: 24
  ruby.string.length: 16
  ruby.string.pointer: 24
  ruby.thread.self: 16
  ruby.vm.objspace: 1304
confirmed:
  libc.dtv.pointer: probe
  libc.dtv.stride: probe
  ruby.array.length: headers
  ruby.array.pointer: headers
  ruby.current_ec.tls_model: probe
  ruby.current_ec.tls_offset: probe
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
- dtv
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
  - cold
  rb_during_gc:
  - endbr64
  - lea rax, [<address>]
  - mov rax, [rax]
  - test rax, rax
  - je @12
  - mov rax, [rax+0x518]
  - movzx eax, byte ptr [rax+0x10]
  - shr al, 5
  - and eax, 1
  - ret
  - nop [rax]
  - xor eax, eax
  - ret
  rb_gc_count:
  - endbr64
  - lea rax, [<address>]
  - mov rax, [rax]
  - mov rax, [rax+0x518]
  - mov rax, [rax+0x570]
  - ret
  rb_id2str:
  - endbr64
  - mov rax, rdi
  - xor esi, esi
  - shr rdi, 4
  - cmp rax, 0xa9
  - cmovbe rdi, rax
  - jmp <address>
  - sub rsp, 0x28
  - lea rax, [<address>]
  - mov edx, edi
  - mov r8, fs:[0x28]
  - mov [rsp+0x18], r8
  - mov r8d, esi
  - mov rcx, [rax]
  - test rcx, rcx
  - je <address>
  - xor eax, eax
  - test edi, edi
  - je <address>
  - cmp [<address>], edi
  - jb <address>
  - mov rdi, [<address>]
  - mov esi, edx
  - shr esi, 9
  - mov rax, [rdi]
  - test ah, 0x20
  - jne <address>
  - mov rax, [rdi+0x10]
  - cmp rsi, rax
  - jae <address>
  - mov [rsp], rcx
  - mov [rsp+8], edx
  - mov [rsp+0xc], r8d
  - call rb_ary_entry
  - jmp qword ptr [<address>]
  rb_thread_current:
  - endbr64
  - sub rsp, 8
  - lea rdi, [<address>]
  - call __tls_get_addr
  - mov rax, [rax]
  - mov rax, [rax+0x30]
  - mov rax, [rax+0x10]
  - add rsp, 8
  - ret
  - jmp qword ptr [<address>]
  rb_thread_main:
  - endbr64
  - lea rax, [<address>]
  - mov rax, [rax]
  - test rax, rax
  - je @10
  - mov rax, [rax+0x188]
  - mov rax, [rax+0x10]
  - ret
  - nop
  - sub rsp, 8
  - lea rdi, [<address>]
  - call __tls_get_addr
  - mov rax, [rax]
  - mov rax, [rax+0x30]
  - test rax, rax
  - je <address>
  - mov rax, [rax+0x18]
  - mov rax, [rax+0x188]
  - mov rax, [rax+0x10]
  - add rsp, 8
  - ret
