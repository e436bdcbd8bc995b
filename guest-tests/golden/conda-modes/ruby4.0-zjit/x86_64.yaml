# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 4.0.6
facts:
  libc.dtv.pointer: 8
  libc.dtv.stride: 16
  ruby.array.length: 16
  ruby.array.pointer: 32
  ruby.current_ec.tls_model: dtv
  ruby.current_ec.tls_offset: 56
  ruby.ec.cfp: 16
  ruby.ec.thread: 48
  ruby.ec.vm_stack: 0
  ruby.ec.vm_stack_size: 8
  ruby.frame.ep: 32
  ruby.frame.iseq: 16
  ruby.frame.pc: 0
  ruby.frame.size: 56
  ruby.id.last_operator: 171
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
  ruby.objspace.during_gc_bit: 229
  ruby.objspace.gc_count: 1048
  ruby.ractor.running_ec: 320
  ruby.string.embedded: 24
  ruby.string.length: 16
  ruby.string.pointer: 24
  ruby.thread.self: 16
  ruby.vm.objspace: 1256
confirmed:
  libc.dtv.pointer: probe
  libc.dtv.stride: probe
  ruby.array.length: none
  ruby.array.pointer: stacks
  ruby.current_ec.tls_model: probe
  ruby.current_ec.tls_offset: symbol
  ruby.ec.cfp: stacks
  ruby.ec.thread: probe
  ruby.ec.vm_stack: stacks
  ruby.ec.vm_stack_size: stacks
  ruby.frame.ep: stacks
  ruby.frame.iseq: stacks
  ruby.frame.pc: stacks
  ruby.frame.size: stacks
  ruby.id.last_operator: none
  ruby.iseq.body: stacks
  ruby.iseq.encoded: stacks
  ruby.iseq.label: stacks
  ruby.iseq.line_entries: stacks
  ruby.iseq.line_entry_count: none
  ruby.iseq.line_entry_size: stacks
  ruby.iseq.line_index: stacks
  ruby.iseq.path: stacks
  ruby.iseq.size: stacks
  ruby.method.definition: stacks
  ruby.method.original_id: stacks
  ruby.objspace.during_gc_bit: stacks
  ruby.objspace.gc_count: probe
  ruby.ractor.running_ec: probe
  ruby.string.embedded: stacks
  ruby.string.length: stacks
  ruby.string.pointer: stacks
  ruby.thread.self: probe
  ruby.vm.objspace: probe
ways:
- dtv
- main-ractor
stacks:
  callback:
    main:
    - <main> (callback.rb:31)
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
    - recover
    release:
    - <main>
    - churn
    - block in <main>
    - step
    - translate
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
  jit:
    main:
    - <main> (jit.rb:21)
    - render (jit.rb:18)
    - map
    - block in render (jit.rb:18)
    - draw (jit.rb:14)
    - park (stackproof.rb)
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
  - lea rax, [<address>]
  - mov rax, [rax]
  - test rax, rax
  - je @11
  - mov rax, [rax+0x4e8]
  - movzx eax, byte ptr [rax+0x1c]
  - shr al, 5
  - and eax, 1
  - ret
  - nop [rax]
  - xor eax, eax
  - ret
  rb_gc_count:
  - lea rax, [<address>]
  - mov rax, [rax]
  - mov rax, [rax+0x4e8]
  - mov rax, [rax+0x418]
  - ret
  rb_id2str:
  - mov rax, rdi
  - xor esi, esi
  - shr rax, 4
  - cmp rdi, 0xab
  - cmova rdi, rax
  - jmp <address>
  - push r12
  - push rbp
  - push rbx
  - mov ebx, edi
  - sub rsp, 0x20
  - lea r12, [<address>]
  - mov rbp, fs:[0x28]
  - mov [rsp+0x18], rbp
  - mov ebp, esi
  - cmp qword ptr [r12], 0
  - je <address>
  - lea rdi, [rsp+0x14]
  - call <address>
  - push rbx
  - mov r8, rdi
  - sub rsp, 0x20
  - lea rax, [<address>]
  - mov rsi, [rax]
  - lea rax, [<address>]
  - mov rdi, [rax]
  - mov rbx, [rsi+0x58]
  - test rdi, rdi
  - je <address>
  - cmp rdi, rbx
  - je <address>
  - add rsp, 0x20
  - xor ecx, ecx
  - xor edx, edx
  - pop rbx
  - jmp <address>
  - push r14
  - push rbx
  - sub rsp, 0x48
  - mov [rsp+0x10], rdi
  - mov [rsp+8], rsi
  - mov [rsp+0x18], r8
  - test dl, dl
  - je <address>
  - mov rcx, [rsp+8]
  - mov rdx, [rsp+0x18]
  - mov eax, [rcx+0x60]
  - mov [rsp+0x24], eax
  - inc eax
  - mov [rcx+0x60], eax
  - mov [rdx], eax
  - add rsp, 0x48
  - pop rbx
  - pop r14
  - ret
  - test ebx, ebx
  - je <address>
  - nop
  - mov eax, [<address>]
  - cmp ebx, eax
  - jae <address>
  - mov rdi, [<address>]
  - mov esi, ebx
  - shr esi, 9
  - mov rax, [rdi]
  - test ah, 0x20
  - je <address>
  - shr rax, 0xf
  - and eax, 0x7f
  - cmp rsi, rax
  - jae <address>
  - call qword ptr [<address>]
  rb_thread_current:
  - sub rsp, 0x18
  - lea rdi, [<address>]
  - call qword ptr [<address>]
  - mov rax, [rax]
  - mov [rsp+8], rax
  - mov rax, [rsp+8]
  - mov rax, [rax+0x30]
  - mov rax, [rax+0x10]
  - add rsp, 0x18
  - ret
  rb_thread_main:
  - lea rax, [<address>]
  - mov rax, [rax]
  - test rax, rax
  - je @9
  - mov rax, [rax+0x148]
  - mov rax, [rax+0x10]
  - ret
  - nop [rax+rax]
  - sub rsp, 0x18
  - lea rdi, [<address>]
  - call qword ptr [<address>]
  - mov rax, [rax]
  - mov [rsp+8], rax
  - mov rax, [rsp+8]
  - mov rax, [rax+0x30]
  - test rax, rax
  - je <address>
  - mov rax, [rax+0x18]
  - mov rax, [rax+0x148]
  - mov rax, [rax+0x10]
  - add rsp, 0x18
  - ret
