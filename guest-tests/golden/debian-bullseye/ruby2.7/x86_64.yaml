# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 2.7.4
facts:
  libc.tsd.offset: 792
  libc.tsd.pointer: 16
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
  ruby.vm.objspace: 1152
confirmed:
  libc.tsd.offset: probe
  libc.tsd.pointer: probe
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
  - cold
  pthread_getspecific:
  - cmp edi, 0x1f
  - ja @19
  - lea eax, [rdi+0x31]
  - shl rax, 4
  - mov rdx, fs:[0x10]
  - add rax, rdx
  - mov r8, [rax+8]
  - test r8, r8
  - je @16
  - mov edi, edi
  - lea rdx, [<address>]
  - mov rsi, [rax]
  - shl rdi, 4
  - cmp [rdx+rdi], rsi
  - jne @33
  - mov rax, r8
  - ret
  - nop [rax+rax]
  - cmp edi, 0x3ff
  - ja @37
  - mov ecx, edi
  - mov eax, edi
  - and ecx, 0x1f
  - shr eax, 5
  - mov rdx, fs:[rax*8+0x510]
  - mov r8, rdx
  - test rdx, rdx
  - je @16
  - shl rcx, 4
  - lea rax, [rdx+rcx]
  - jmp @7
  - nop [rax]
  - mov qword ptr [rax+8], 0
  - xor r8d, r8d
  - jmp @16
  - nop [rax]
  - xor r8d, r8d
  - jmp @16
  rb_during_gc:
  - mov rax, [<address>]
  - mov rax, [rax]
  - mov rax, [rax+0x480]
  - movzx eax, byte ptr [rax+0x10]
  - shr al, 5
  - and eax, 1
  - ret
  rb_gc_count:
  - mov rax, [<address>]
  - mov rax, [rax]
  - mov rax, [rax+0x480]
  - mov rax, [rax+0x1a8]
  - ret
  rb_id2str:
  - mov rax, rdi
  - shr rax, 4
  - cmp rdi, 0xa8
  - cmova edi, eax
  - test edi, edi
  - je @12
  - cmp edi, [<address>]
  - ja @12
  - xor esi, esi
  - jmp <address>
  - nop [rax]
  - xor eax, eax
  - ret
  - push rbp
  - mov ebp, esi
  - mov esi, edi
  - push rbx
  - mov ebx, edi
  - shr esi, 9
  - sub rsp, 8
  - mov rdi, [<address>]
  - mov rax, [rdi]
  - test ah, 0x20
  - je <address>
  - mov rax, [rdi+0x10]
  - cmp rsi, rax
  - jae <address>
  - call rb_ary_entry
  - jmp qword ptr [<address>]
  rb_thread_current:
  - mov rax, [<address>]
  - mov rax, [rax]
  - mov rax, [rax+0x38]
  - mov rax, [rax+0x10]
  - ret
  ruby_native_thread_p:
  - sub rsp, 8
  - mov edi, [<address>]
  - call pthread_getspecific
  - test rax, rax
  - setne al
  - add rsp, 8
  - movzx eax, al
  - ret
  - jmp qword ptr [<address>]
