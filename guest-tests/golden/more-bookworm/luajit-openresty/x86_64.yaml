# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 2.1.0-beta3
facts:
  luajit.function.code: 32
  luajit.function.kind: 10
  luajit.global.dispatch: 4008
  luajit.global.jit_base: 376
  luajit.global.running: 368
  luajit.global.traces: 1120
  luajit.global.vm_state: 184
  luajit.prototype.file: 64
  luajit.prototype.first_line: 72
  luajit.prototype.length: 12
  luajit.prototype.line_count: 76
  luajit.prototype.lines: 80
  luajit.prototype.size: 104
  luajit.state.base: 32
  luajit.state.c_frame: 80
  luajit.state.environment: 72
  luajit.state.global: 16
  luajit.state.stack: 56
  luajit.string.length: 20
  luajit.string.size: 24
confirmed:
  luajit.function.code: stacks
  luajit.function.kind: stacks
  luajit.global.dispatch: probe
  luajit.global.jit_base: stacks
  luajit.global.running: probe
  luajit.global.traces: none
  luajit.global.vm_state: none
  luajit.prototype.file: stacks
  luajit.prototype.first_line: stacks
  luajit.prototype.length: none
  luajit.prototype.line_count: stacks
  luajit.prototype.lines: stacks
  luajit.prototype.size: stacks
  luajit.state.base: none
  luajit.state.c_frame: probe
  luajit.state.environment: probe
  luajit.state.global: stacks
  luajit.state.stack: stacks
  luajit.string.length: stacks
  luajit.string.size: stacks
ways:
- register-or-c-frame
- register
- c-frame
stacks:
  callback:
    main:
    - '[C]'
    - main chunk (callback.lua:24)
    - function <callback.lua:19> (callback.lua:20)
    - '[C]'
    - '[C]'
    - function <callback.lua:12> (callback.lua:13)
    - '[C]'
    - '[C]'
    - function <callback.lua:13> (callback.lua:14)
    - main chunk ([string])
    - function <callback.lua:7> (callback.lua:9)
    - function <読む:2> (読む)
    - function <stackproof.lua:76> (stackproof.lua)
  calls:
    function <calls.lua:12>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <calls.lua:24>
    - function <calls.lua:12>
    function <calls.lua:20>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <calls.lua:24>
    - function <calls.lua:20>
    function <calls.lua:5>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <calls.lua:24>
    - function <calls.lua:5>
  chain:
    main:
    - '[C]'
    - main chunk (chain.lua:22)
    - function <chain.lua:18> (chain.lua:19)
    - function <chain.lua:12> (chain.lua:13)
    - '[C]'
    - function <chain.lua:13> (chain.lua:14)
    - function <chain.lua:5> (chain.lua:6)
    - function <stackproof.lua:76> (stackproof.lua)
  coroutines:
    function <coroutines.lua:13>:
    - function <coroutines.lua:13>
    function <coroutines.lua:21>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <coroutines.lua:21>
  fork:
    main:
    - '[C]'
    - main chunk (fork.lua:14)
    - function <fork.lua:5> (fork.lua:6)
    - function <stackproof.lua:76> (stackproof.lua)
    'main #2':
    - '[C]'
    - main chunk (fork.lua:16)
    - function <fork.lua:9> (fork.lua:10)
    - function <stackproof.lua:76> (stackproof.lua)
  generators:
    main:
    - function <generators.lua:9> (generators.lua:11)
    - function <generators.lua:5> (generators.lua:6)
    - function <stackproof.lua:76> (stackproof.lua)
  jit:
    main:
    - '[C]'
    - main chunk (jit.lua:12)
    - function <jit.lua:5> (jit.lua:6)
    - function <stackproof.lua:76> (stackproof.lua)
  library:
    function <library.lua:11>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <library.lua:15>
    - function <library.lua:11>
    function <library.lua:7>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <library.lua:15>
    - function <library.lua:7>
  overflow:
    main:
    - '[cut]'
    - 1022 times function <overflow.lua:5> (overflow.lua:7)
    - function <overflow.lua:5> (overflow.lua:9)
    - function <stackproof.lua:76> (stackproof.lua)
  recursion:
    main:
    - '[C]'
    - main chunk (recursion.lua:12)
    - 1000 times function <recursion.lua:5> (recursion.lua:7)
    - function <recursion.lua:5> (recursion.lua:9)
    - function <stackproof.lua:76> (stackproof.lua)
  shares:
    function <shares.lua:11>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <shares.lua:53>
    - function <shares.lua:11>
    function <shares.lua:17>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <shares.lua:53>
    - 31 times function <shares.lua:23>
    - function <shares.lua:17>
    function <shares.lua:27>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <shares.lua:53>
    - function <shares.lua:33>
    - function <shares.lua:27>
    function <shares.lua:39>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <shares.lua:53>
    - function <shares.lua:39>
  traces:
    function <traces.lua:13>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <traces.lua:21>
    - function <traces.lua:13>
    function <traces.lua:5>:
    - '[C]'
    - main chunk
    - function <stackproof.lua:128>
    - function <traces.lua:21>
    - function <traces.lua:5>
code:
  luaJIT_setmode:
  - push r13
  - push r12
  - push rbp
  - push rbx
  - sub rsp, 8
  - mov r12, [rdi+0x10]
  - and dword ptr [r12+0x3cc], 0xffffffef
  - test byte ptr [r12+0x91], 0x40
  - jne @172
  - movzx ebx, dl
  - mov ebp, edx
  - cmp ebx, 5
  - je @138
  - jg @63
  - test ebx, ebx
  - je @125
  - lea edx, [rbx-2]
  - xor eax, eax
  - cmp edx, 2
  - ja @56
  - test esi, esi
  - je @108
  - movsxd rax, esi
  - shl rax, 3
  - test esi, esi
  - jle @168
  - mov rdx, [rdi+0x20]
  - lea rax, [rdx+rax-8]
  - mov rdx, [rax]
  - mov rcx, rdx
  - sar rcx, 0x2f
  - cmp ecx, 0xfffffff7
  - je @97
  - mov r13, [rax]
  - xor eax, eax
  - mov rdx, r13
  - sar rdx, 0x2f
  - cmp edx, 0xfffffff8
  - jne @56
  - mov rax, 0x7fffffffffff
  - and r13, rax
  - cmp ebx, 4
  - je @50
  - mov edx, ebp
  - mov rsi, r13
  - mov rdi, r12
  - call <address>
  - cmp ebx, 2
  - je @55
  - mov edx, ebp
  - mov rsi, r13
  - mov rdi, r12
  - call <address>
  - nop [rax]
  - mov eax, 1
  - add rsp, 8
  - pop rbx
  - pop rbp
  - pop r12
  - pop r13
  - ret
  - nop [rax+rax]
  - cmp ebx, 0x10
  - jne @101
  - and ebp, 0x100
  - je @122
  - xor eax, eax
  - test esi, esi
  - je @56
  - movsxd rax, esi
  - shl rax, 3
  - test esi, esi
  - jle @165
  - mov rdx, [rdi+0x20]
  - lea rax, [rdx+rax-8]
  - mov rdx, [rax]
  - xor eax, eax
  - mov rcx, rdx
  - sar rcx, 0x2f
  - cmp ecx, 0xfffffffc
  - jne @56
  - mov rax, rdx
  - mov rcx, [r12+0x70]
  - shr rax, 0x27
  - movzx eax, al
  - cmp rax, 0xff
  - je @170
  - mov eax, [rcx+rax*4]
  - mov rcx, 0x7fffffffff
  - and rdx, rcx
  - shl rax, 0x20
  - or rax, rdx
  - mov [r12+0x158], rax
  - mov dword ptr [r12+0x16c], 0x60
  - jmp @55
  - nop
  - mov rax, 0x7fffffffffff
  - and rdx, rax
  - cmp byte ptr [rdx+0xa], 0
  - je @119
  - add rsp, 8
  - xor eax, eax
  - pop rbx
  - pop rbp
  - pop r12
  - pop r13
  - ret
  - mov rdx, [rdi+0x20]
  - mov rax, [rdx-8]
  - test al, 3
  - je @159
  - not rax
  - and rax, 0xfffffffffffffff8
  - lea rax, [rdx+rax-8]
  - mov rdx, 0x7fffffffffff
  - and rdx, [rax]
  - cmp byte ptr [rdx+0xa], 0
  - jne @34
  - mov r13, [rdx+0x20]
  - sub r13, 0x68
  - jmp @42
  - mov dword ptr [r12+0x16c], 0x5f
  - jmp @55
  - nop [rax]
  - test dh, 2
  - jne @156
  - mov eax, [r12+0x388]
  - mov rdi, r12
  - mov edx, eax
  - or eax, 1
  - and edx, 0xfffffffe
  - and ebp, 0x100
  - cmove eax, edx
  - mov [r12+0x388], eax
  - call <address>
  - jmp @55
  - nop
  - mov eax, edx
  - and eax, 0x200
  - je @56
  - test esi, esi
  - je @55
  - cmp esi, [r12+0x46c]
  - jae @55
  - mov rax, [r12+0x460]
  - mov esi, esi
  - mov rsi, [rax+rsi*8]
  - test rsi, rsi
  - je @55
  - cmp word ptr [rsi+0x6c], 0
  - jne @55
  - lea rdi, [r12+0x2e0]
  - call <address>
  - jmp @55
  - nop [rax+rax]
  - call <address>
  - jmp @55
  - nop [rax+rax]
  - movzx eax, byte ptr [rax-3]
  - lea rax, [rax*8+0x10]
  - sub rdx, rax
  - lea rax, [rdx-0x10]
  - jmp @115
  - nop [rax+rax]
  - add rax, [rdi+0x28]
  - jmp @76
  - nop [rax]
  - add rax, [rdi+0x28]
  - jmp @29
  - xor eax, eax
  - jmp @93
  - mov esi, 0x381
  - call <address>
  - mov r11, rsi
  - test dh, 1
  - jne <address>
  - push rbp
  - push rbx
  - mov rbx, rdi
  - and dh, 2
  - je <address>
  - movzx eax, word ptr [r11+0x3e]
  - test ax, ax
  - je <address>
  - lea rbp, [rbx+0x2e0]
  - nop [rax+rax]
  - mov rdx, [rbx+0x460]
  - mov rdi, rbp
  - mov rsi, [rdx+rax*8]
  lua_pcall:
  - push r15
  - movsxd rax, esi
  - xor r15d, r15d
  - push r14
  - push r13
  - mov r13, rdi
  - push r12
  - push rbp
  - push rbx
  - sub rsp, 8
  - mov r14, [rdi+0x10]
  - mov rbx, [rdi+0x28]
  - movzx r12d, byte ptr [r14+0x91]
  - test ecx, ecx
  - je @27
  - movsxd rsi, ecx
  - shl rsi, 3
  - lea r15, [rbx+rsi]
  - test ecx, ecx
  - jle @26
  - mov rcx, [rdi+0x20]
  - lea r15, [rcx+rsi-8]
  - lea rcx, [r14+0xf8]
  - cmp r15, rbx
  - cmovae r15, rcx
  - sub r15, [r13+0x38]
  - lea ebp, [rdx+1]
  - shl rax, 3
  - lea rdi, [rbx+8]
  - mov rdx, rbx
  - sub rdx, rax
  - mov [r13+0x28], rdi
  - cmp rdx, rbx
  - jae @45
  - lea rax, [rbx-1]
  - sub rax, rdx
  - shr rax, 3
  - lea rdx, [rax*8+8]
  - neg rax
  - lea rdi, [rbx+rax*8]
  - sub rbx, rdx
  - mov rsi, rbx
  - call memmove
  - mov rdi, rax
  - mov qword ptr [rbx], 0xffffffffffffffff
  - mov rsi, rdi
  - mov rcx, r15
  - mov edx, ebp
  - mov rdi, r13
  - call <address>
  - test eax, eax
  - je @58
  - movzx edx, byte ptr [r14+0x91]
  - and r12d, 0xfffffff0
  - and edx, 0xf
  - or r12d, edx
  - mov [r14+0x91], r12b
  - add rsp, 8
  - pop rbx
  - pop rbp
  - pop r12
  - pop r13
  - pop r14
  - pop r15
  - ret
  - jmp qword ptr [<address>]
  - push rbp
  - push rbx
  - push r15
  - push r14
  - sub rsp, 0x28
  - mov ebx, 5
  - mov [rsp+0xc], ecx
  - jmp <address>
  - mov [rsp+8], edx
  - mov rbp, rdi
  - mov [rsp+0x10], rdi
  - mov rcx, rsi
  - mov r14, [rbp+0x10]
  - mov r15, [rbp+0x50]
  - mov [rsp+0x20], r15
  - mov [rsp+0x18], rbp
  - add r14, 0xfa8
  - mov [rbp+0x50], rsp
  - mov [r14-0xe38], rbp
  - mov dword ptr [r14-0xef0], 0xffffffff
  - mov rdx, [rbp+0x20]
  - add rbx, rcx
  - sub rbx, rdx
  - mov rax, [rbp+0x28]
  - sub rax, rcx
  - shr eax, 3
  - add eax, 1
  - mov rbp, [rcx-0x10]
  - mov r11, rbp
  - shl rbp, 0x11
  - shr rbp, 0x11
  - sar r11, 0x2f
  - cmp r11d, 0xfffffff7
  - jne <address>
  - mov rdx, rcx
  - mov [rdx-8], rbx
  - mov rbx, [rbp+0x20]
  - mov ecx, [rbx]
  - movzx ebp, cl
  - movzx ecx, ch
  - add rbx, 4
  - jmp qword ptr [r14+rbp*8]
