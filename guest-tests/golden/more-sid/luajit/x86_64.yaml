# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 2.1.1761786044
facts:
  luajit.function.code: 32
  luajit.function.kind: 10
  luajit.global.dispatch: 4016
  luajit.global.jit_base: 376
  luajit.global.running: 368
  luajit.global.traces: 1128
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
  - endbr64
  - sub rsp, 0x18
  - mov r11, [rdi+0x10]
  - and dword ptr [r11+0x3d4], 0xffffffef
  - test byte ptr [r11+0x91], 0x40
  - jne @158
  - movzx eax, dl
  - cmp eax, 5
  - je @122
  - jg @52
  - test eax, eax
  - je @109
  - lea ecx, [rax-2]
  - cmp ecx, 2
  - ja @104
  - test esi, esi
  - je @85
  - movsxd rsi, esi
  - jle @155
  - mov rcx, [rdi+0x20]
  - lea rsi, [rcx+rsi*8-8]
  - mov rcx, [rsi]
  - sar rcx, 0x2f
  - cmp ecx, 0xfffffff7
  - je @100
  - mov rsi, [rsi]
  - xor ecx, ecx
  - mov rdi, rsi
  - sar rdi, 0x2f
  - cmp edi, 0xfffffff8
  - jne @48
  - mov rcx, 0x7fffffffffff
  - and rsi, rcx
  - cmp eax, 4
  - je @45
  - mov rdi, r11
  - mov [rsp+8], edx
  - mov [rsp], rsi
  - mov [rsp+0xc], eax
  - call <address>
  - cmp dword ptr [rsp+0xc], 2
  - mov rsi, [rsp]
  - mov edx, [rsp+8]
  - je @47
  - mov rdi, r11
  - call <address>
  - mov ecx, 1
  - mov eax, ecx
  - add rsp, 0x18
  - ret
  - nop [rax]
  - cmp eax, 0x10
  - jne @104
  - and dh, 1
  - je @140
  - xor ecx, ecx
  - test esi, esi
  - je @48
  - movsxd rsi, esi
  - jle @151
  - mov rax, [rdi+0x20]
  - lea rax, [rax+rsi*8-8]
  - mov rax, [rax]
  - xor ecx, ecx
  - mov rdx, rax
  - sar rdx, 0x2f
  - cmp edx, 0xfffffffc
  - jne @48
  - mov rcx, rax
  - xor edx, edx
  - shr rcx, 0x27
  - movzx ecx, cl
  - cmp rcx, 0xff
  - je @81
  - mov rdx, [r11+0x70]
  - mov edx, [rdx+rcx*4]
  - mov rcx, 0x7fffffffff
  - and rax, rcx
  - shl rdx, 0x20
  - or rdx, rax
  - mov [r11+0x158], rdx
  - mov byte ptr [r11+0x16c], 0x60
  - jmp @47
  - nop
  - mov rsi, [rdi+0x20]
  - mov rcx, [rsi-8]
  - test cl, 3
  - je @146
  - not rcx
  - and rcx, 0xfffffffffffffff8
  - lea rsi, [rsi+rcx-8]
  - mov rcx, 0x7fffffffffff
  - and rcx, [rsi]
  - cmp byte ptr [rcx+0xa], 0
  - jne @26
  - mov rsi, [rcx+0x20]
  - sub rsi, 0x68
  - jmp @34
  - nop [rax]
  - mov rcx, 0x7fffffffffff
  - and rcx, [rsi]
  - cmp byte ptr [rcx+0xa], 0
  - je @96
  - xor ecx, ecx
  - add rsp, 0x18
  - mov eax, ecx
  - ret
  - nop [rax]
  - test dh, 2
  - jne @143
  - mov eax, [r11+0x390]
  - mov rdi, r11
  - mov ecx, eax
  - or eax, 1
  - and ecx, 0xfffffffe
  - and dh, 1
  - cmove eax, ecx
  - mov [r11+0x390], eax
  - call <address>
  - jmp @47
  - nop [rax+rax]
  - and edx, 0x200
  - mov ecx, edx
  - je @48
  - test esi, esi
  - je @47
  - cmp esi, [r11+0x474]
  - jae @47
  - mov rax, [r11+0x468]
  - mov esi, esi
  - mov rsi, [rax+rsi*8]
  - test rsi, rsi
  - je @47
  - cmp word ptr [rsi+0x6c], 0
  - jne @47
  - lea rdi, [r11+0x2e8]
  - call <address>
  - jmp @47
  - nop [rax]
  - mov byte ptr [r11+0x16c], 0x5f
  - jmp @47
  - nop [rax]
  - call <address>
  - jmp @47
  - nop [rax+rax]
  - movzx ecx, byte ptr [rcx-3]
  - lea rcx, [rcx*8+0x10]
  - sub rsi, rcx
  - sub rsi, 0x10
  - jmp @92
  - mov rax, [rdi+0x28]
  - lea rax, [rax+rsi*8]
  - jmp @63
  - nop [rax]
  - mov rcx, [rdi+0x28]
  - lea rsi, [rcx+rsi*8]
  - jmp @22
  - mov esi, 0x381
  - call <address>
  - test dh, 1
  - jne <address>
  - and dh, 2
  - je <address>
  - movzx eax, word ptr [rsi+0x3e]
  - test ax, ax
  - je <address>
  - mov r8, rsi
  - mov r9, rdi
  - lea r10, [rdi+0x2e8]
  - mov rdx, [r9+0x468]
  - mov rdi, r10
  - mov rsi, [rdx+rax*8]
  lua_pcall:
  - endbr64
  - push r15
  - movsxd rax, ecx
  - xor ecx, ecx
  - push r14
  - mov r14, rdi
  - push r13
  - push r12
  - push rbp
  - push rbx
  - sub rsp, 0x18
  - mov r15, [rdi+0x10]
  - mov r13, [rdi+0x28]
  - movzx r12d, byte ptr [r15+0x91]
  - test eax, eax
  - je @24
  - jle @67
  - mov rcx, [rdi+0x20]
  - lea rcx, [rcx+rax*8-8]
  - lea rax, [r15+0xf8]
  - cmp rcx, r13
  - cmovae rcx, rax
  - sub rcx, [r14+0x38]
  - movsxd rsi, esi
  - mov rax, r13
  - lea ebp, [rdx+1]
  - shl rsi, 3
  - sub rax, rsi
  - lea rsi, [r13+8]
  - mov [r14+0x28], rsi
  - cmp rax, r13
  - jae @47
  - lea rbx, [r13-1]
  - mov rsi, r13
  - mov [rsp+8], rcx
  - sub rbx, rax
  - shr rbx, 3
  - lea rdx, [rbx*8+8]
  - neg rbx
  - shl rbx, 3
  - sub rsi, rdx
  - lea rdi, [r13+rbx]
  - lea r13, [r13+rbx-8]
  - call memmove
  - mov rcx, [rsp+8]
  - mov rsi, rax
  - mov qword ptr [r13], 0xffffffffffffffff
  - mov edx, ebp
  - mov rdi, r14
  - call <address>
  - test eax, eax
  - je @58
  - movzx edx, byte ptr [r15+0x91]
  - and r12d, 0xfffffff0
  - and edx, 0xf
  - or r12d, edx
  - mov [r15+0x91], r12b
  - add rsp, 0x18
  - pop rbx
  - pop rbp
  - pop r12
  - pop r13
  - pop r14
  - pop r15
  - ret
  - nop [rax+rax]
  - lea rcx, [r13+rax*8]
  - jmp @23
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
  - add r14, 0xfb0
  - mov [rbp+0x50], rsp
  - mov [r14-0xe40], rbp
  - mov dword ptr [r14-0xef8], 0xffffffff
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
