# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 2.1.1776221388
facts:
  luajit.function.code: 32
  luajit.function.kind: 10
  luajit.global.dispatch: 4040
  luajit.global.jit_base: 384
  luajit.global.running: 376
  luajit.global.traces: 1136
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
  luajit.function.code: dwarf
  luajit.function.kind: dwarf
  luajit.global.dispatch: dwarf
  luajit.global.jit_base: dwarf
  luajit.global.running: dwarf
  luajit.global.traces: dwarf
  luajit.global.vm_state: dwarf
  luajit.prototype.file: dwarf
  luajit.prototype.first_line: dwarf
  luajit.prototype.length: dwarf
  luajit.prototype.line_count: dwarf
  luajit.prototype.lines: dwarf
  luajit.prototype.size: dwarf
  luajit.state.base: dwarf
  luajit.state.c_frame: dwarf
  luajit.state.environment: dwarf
  luajit.state.global: dwarf
  luajit.state.stack: dwarf
  luajit.string.length: dwarf
  luajit.string.size: dwarf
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
  - push r12
  - push rbp
  - push rbx
  - mov rbp, [rdi+0x10]
  - and dword ptr [rbp+0x3dc], 0xffffffef
  - test byte ptr [rbp+0x91], 0x40
  - jne @166
  - movzx ebx, dl
  - mov r11d, edx
  - cmp ebx, 5
  - je @130
  - jg @58
  - test ebx, ebx
  - je @117
  - lea eax, [rbx-2]
  - cmp eax, 2
  - ja @111
  - test esi, esi
  - je @93
  - movsxd rax, esi
  - shl rax, 3
  - test esi, esi
  - jle @164
  - mov rdx, [rdi+0x20]
  - lea rax, [rdx+rax-8]
  - mov rdx, [rax]
  - mov rcx, rdx
  - sar rcx, 0x2f
  - cmp ecx, 0xfffffff7
  - je @107
  - mov r12, [rax]
  - xor eax, eax
  - mov rdx, r12
  - sar rdx, 0x2f
  - cmp edx, 0xfffffff8
  - jne @53
  - mov rax, 0x7fffffffffff
  - and r12, rax
  - cmp ebx, 4
  - je @47
  - mov edx, r11d
  - mov rsi, r12
  - mov rdi, rbp
  - call <address>
  - cmp ebx, 2
  - je @52
  - mov edx, r11d
  - mov rsi, r12
  - mov rdi, rbp
  - call <address>
  - nop [rax]
  - mov eax, 1
  - pop rbx
  - pop rbp
  - pop r12
  - ret
  - nop [rax+rax]
  - cmp ebx, 0x10
  - jne @111
  - and r11d, 0x100
  - je @148
  - xor eax, eax
  - test esi, esi
  - je @53
  - movsxd rax, esi
  - shl rax, 3
  - test esi, esi
  - jle @161
  - mov rdx, [rdi+0x20]
  - lea rax, [rdx+rax-8]
  - mov rdx, [rax]
  - xor eax, eax
  - mov rcx, rdx
  - sar rcx, 0x2f
  - cmp ecx, 0xfffffffc
  - jne @53
  - mov rcx, rdx
  - mov rsi, [rbp+0x70]
  - xor eax, eax
  - shr rcx, 0x27
  - movzx ecx, cl
  - cmp rcx, 0xff
  - je @89
  - mov eax, [rsi+rcx*4]
  - mov rcx, 0x7fffffffff
  - and rdx, rcx
  - shl rax, 0x20
  - or rax, rdx
  - mov [rbp+0x160], rax
  - mov byte ptr [rbp+0x174], 0x60
  - jmp @52
  - nop [rax+rax]
  - mov rdx, [rdi+0x20]
  - mov rax, [rdx-8]
  - test al, 3
  - je @155
  - not rax
  - and rax, 0xfffffffffffffff8
  - lea rax, [rdx+rax-8]
  - mov rdx, 0x7fffffffffff
  - and rdx, [rax]
  - cmp byte ptr [rdx+0xa], 0
  - jne @31
  - mov r12, [rdx+0x20]
  - sub r12, 0x68
  - jmp @39
  - mov rax, 0x7fffffffffff
  - and rdx, rax
  - cmp byte ptr [rdx+0xa], 0
  - je @104
  - pop rbx
  - xor eax, eax
  - pop rbp
  - pop r12
  - ret
  - nop [rax+rax]
  - test dh, 2
  - jne @151
  - mov eax, [rbp+0x398]
  - mov rdi, rbp
  - mov edx, eax
  - or eax, 1
  - and edx, 0xfffffffe
  - and r11d, 0x100
  - cmove eax, edx
  - mov [rbp+0x398], eax
  - call <address>
  - jmp @52
  - nop [rax]
  - mov eax, edx
  - and eax, 0x200
  - je @53
  - test esi, esi
  - je @52
  - cmp esi, [rbp+0x47c]
  - jae @52
  - mov rax, [rbp+0x470]
  - mov esi, esi
  - mov rsi, [rax+rsi*8]
  - test rsi, rsi
  - je @52
  - cmp word ptr [rsi+0x6c], 0
  - jne @52
  - lea rdi, [rbp+0x2f0]
  - call <address>
  - jmp @52
  - nop [rax+rax]
  - mov byte ptr [rbp+0x174], 0x5f
  - jmp @52
  - nop [rax]
  - mov rdi, rbp
  - call <address>
  - jmp @52
  - nop [rax]
  - movzx eax, byte ptr [rax-3]
  - lea rax, [rax*8+0x10]
  - sub rdx, rax
  - lea rax, [rdx-0x10]
  - jmp @100
  - nop [rax+rax]
  - add rax, [rdi+0x28]
  - jmp @71
  - nop [rax]
  - add rax, [rdi+0x28]
  - jmp @26
  - mov esi, 0x381
  - call <address>
  - mov r9, rdi
  - mov r8, rsi
  - test dh, 1
  - jne <address>
  - and dh, 2
  - je <address>
  - movzx eax, word ptr [r8+0x3e]
  - test ax, ax
  - je <address>
  - lea r10, [r9+0x2f0]
  - nop [rax]
  - mov rdx, [r9+0x470]
  - mov rdi, r10
  - mov rsi, [rdx+rax*8]
  lua_pcall:
  - push r15
  - movsxd rax, esi
  - mov esi, ecx
  - mov r15, rdi
  - push r14
  - xor ecx, ecx
  - push r13
  - push r12
  - push rbp
  - push rbx
  - sub rsp, 0x18
  - mov r12, [rdi+0x10]
  - mov r14, [rdi+0x28]
  - movzx r13d, byte ptr [r12+0x91]
  - test esi, esi
  - je @28
  - movsxd rdi, esi
  - shl rdi, 3
  - lea rcx, [r14+rdi]
  - test esi, esi
  - jle @27
  - mov rcx, [r15+0x20]
  - lea rsi, [r12+0xf8]
  - lea rcx, [rcx+rdi-8]
  - cmp rcx, r14
  - cmovae rcx, rsi
  - sub rcx, [r15+0x38]
  - lea ebp, [rdx+1]
  - shl rax, 3
  - lea rsi, [r14+8]
  - mov rdx, r14
  - sub rdx, rax
  - mov [r15+0x28], rsi
  - cmp rdx, r14
  - jae @50
  - lea rbx, [r14-1]
  - mov rsi, r14
  - mov [rsp+8], rcx
  - sub rbx, rdx
  - shr rbx, 3
  - lea rdx, [rbx*8+8]
  - neg rbx
  - shl rbx, 3
  - sub rsi, rdx
  - lea rdi, [r14+rbx]
  - lea r14, [r14+rbx-8]
  - call qword ptr [<address>]
  - mov rcx, [rsp+8]
  - mov rsi, rax
  - mov qword ptr [r14], 0xffffffffffffffff
  - mov edx, ebp
  - mov rdi, r15
  - call <address>
  - test eax, eax
  - je @61
  - movzx edx, byte ptr [r12+0x91]
  - and r13d, 0xfffffff0
  - and edx, 0xf
  - or r13d, edx
  - mov [r12+0x91], r13b
  - add rsp, 0x18
  - pop rbx
  - pop rbp
  - pop r12
  - pop r13
  - pop r14
  - pop r15
  - ret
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
  - add r14, 0xfc8
  - mov [rbp+0x50], rsp
  - mov [r14-0xe50], rbp
  - mov dword ptr [r14-0xf10], 0xffffffff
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
