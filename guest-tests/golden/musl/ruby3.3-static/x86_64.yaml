# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 3.3.8
facts:
  libc.dtv.pointer: 8
  libc.dtv.stride: 8
  ruby.array.length: 16
  ruby.array.pointer: 32
  ruby.current_ec.tls_model: static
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
  ruby.array.length: dwarf
  ruby.array.pointer: dwarf
  ruby.current_ec.tls_model: probe
  ruby.current_ec.tls_offset: symbol
  ruby.ec.cfp: dwarf
  ruby.ec.thread: dwarf
  ruby.ec.vm_stack: dwarf
  ruby.ec.vm_stack_size: dwarf
  ruby.frame.ep: dwarf
  ruby.frame.iseq: dwarf
  ruby.frame.pc: dwarf
  ruby.frame.size: dwarf
  ruby.id.last_operator: stacks
  ruby.iseq.body: dwarf
  ruby.iseq.encoded: dwarf
  ruby.iseq.label: dwarf
  ruby.iseq.line_entries: dwarf
  ruby.iseq.line_entry_count: dwarf
  ruby.iseq.line_entry_size: dwarf
  ruby.iseq.line_index: dwarf
  ruby.iseq.path: dwarf
  ruby.iseq.size: dwarf
  ruby.method.definition: dwarf
  ruby.method.original_id: dwarf
  ruby.objspace.during_gc_bit: stacks
  ruby.objspace.gc_count: dwarf
  ruby.ractor.running_ec: dwarf
  ruby.string.embedded: dwarf
  ruby.string.length: dwarf
  ruby.string.pointer: dwarf
  ruby.thread.self: dwarf
  ruby.vm.objspace: dwarf
ways:
- static-tls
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
  - endbr64
  - mov rax, fs:[0]
  - mov rcx, [rdi]
  - mov rdx, [rax+8]
  - mov rax, [rdi+8]
  - add rax, [rdx+rcx*8]
  - ret
  eval loop:
  - hot
  - cold
  rb_during_gc:
  - mov rax, [<address>]
  - test rax, rax
  - je @10
  - mov rax, [rax+0x518]
  - movzx eax, byte ptr [rax+0x10]
  - shr al, 5
  - and eax, 1
  - ret
  - xchg ax, ax
  - xor eax, eax
  - ret
  rb_gc_count:
  - mov rax, [<address>]
  - mov rax, [rax+0x518]
  - mov rax, [rax+0x570]
  - ret
  rb_id2str:
  - push r12
  - push rbp
  - push rbx
  - mov rbx, rdi
  - shr rbx, 4
  - sub rsp, 0x10
  - mov r12, [<address>]
  - mov rax, fs:[0x28]
  - mov [rsp+8], rax
  - xor eax, eax
  - cmp rdi, 0xa9
  - cmovbe ebx, edi
  - test r12, r12
  - je @60
  - xor ebp, ebp
  - test ebx, ebx
  - je @46
  - cmp [<address>], ebx
  - jb @46
  - mov rdi, [<address>]
  - mov esi, ebx
  - shr esi, 9
  - mov rax, [rdi]
  - test ah, 0x20
  - jne @56
  - mov rax, [rdi+0x10]
  - xor ebp, ebp
  - cmp rsi, rax
  - jae @41
  - call rb_ary_entry
  - cmp rax, 4
  - je @41
  - and ebx, 0x1ff
  - mov rdi, rax
  - lea rsi, [rbx+rbx]
  - call rb_ary_entry
  - mov rbp, rax
  - xor eax, eax
  - cmp rbp, 4
  - cmove rbp, rax
  - test r12, r12
  - jne @46
  - lea rdi, [rsp+4]
  - call <address>
  - nop
  - mov rax, [rsp+8]
  - sub rax, fs:[0x28]
  - jne @69
  - add rsp, 0x10
  - mov rax, rbp
  - pop rbx
  - pop rbp
  - pop r12
  - ret
  - nop [rax]
  - shr rax, 0xf
  - and eax, 0x7f
  - jmp @27
  - nop [rax]
  - lea rdi, [rsp+4]
  - xor ebp, ebp
  - call <address>
  - mov r12, [<address>]
  - test ebx, ebx
  - je @41
  - cmp [<address>], ebx
  - jb @41
  - jmp @20
  - call __stack_chk_fail
  rb_thread_current:
  - mov rax, 0xfffffffffffffff8
  - mov rax, fs:[rax]
  - mov rax, [rax+0x30]
  - mov rax, [rax+0x10]
  - ret
  rb_thread_main:
  - mov rax, [<address>]
  - test rax, rax
  - je @8
  - mov rax, [rax+0x188]
  - mov rax, [rax+0x10]
  - ret
  - nop [rax+rax]
  - mov rax, 0xfffffffffffffff8
  - mov rax, fs:[rax]
  - mov rax, [rax+0x30]
  - test rax, rax
  - je <address>
  - mov rax, [rax+0x18]
  - mov rax, [rax+0x188]
  - mov rax, [rax+0x10]
  - ret
