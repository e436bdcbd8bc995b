# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 2.1.0-beta3
facts:
  luajit.function.code: 32
  luajit.function.kind: 10
  luajit.global.dispatch: 3984
  luajit.global.jit_base: 376
  luajit.global.running: 368
  luajit.global.traces: 1096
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
  luajit.global.dispatch: none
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
  - 'ldr x12, [x0, #0x10]'
  - mov w11, w2
  - 'and w10, w2, #0xff'
  - 'str x30, [sp, #-0x10]!'
  - 'sub x4, x12, #0x70'
  - 'ldr w2, [x4, #0x43c]'
  - 'and w2, w2, #0xffffffef'
  - 'str w2, [x4, #0x43c]'
  - 'ldrb w2, [x12, #0x91]'
  - 'tbnz w2, #0x6, @148'
  - 'cmp w10, #0x5'
  - b.eq @116
  - mov x3, x0
  - b.gt @52
  - cbz w10, @105
  - 'sub w2, w10, #0x2'
  - 'mov w0, #0x0'
  - 'cmp w2, #0x2'
  - b.hi @50
  - 'cmp w1, #0x0'
  - cbz w1, @86
  - 'sbfiz x1, x1, #0x3, #0x20'
  - b.le @143
  - 'ldr x0, [x3, #0x20]'
  - 'sub x1, x1, #0x8'
  - add x0, x0, x1
  - ldr x1, [x0]
  - 'asr x2, x1, #0x2f'
  - 'cmn w2, #0x9'
  - b.eq @80
  - ldr x13, [x0]
  - 'mov w0, #0x0'
  - 'asr x1, x13, #0x2f'
  - 'cmn w1, #0x8'
  - b.ne @50
  - 'and x13, x13, #0x7fffffffffff'
  - 'cmp w10, #0x4'
  - b.eq @45
  - mov w2, w11
  - mov x1, x13
  - mov x0, x12
  - bl <address>
  - 'cmp w10, #0x2'
  - b.eq @49
  - mov w2, w11
  - mov x1, x13
  - mov x0, x12
  - bl <address>
  - 'mov w0, #0x1'
  - 'ldr x30, [sp], #0x10'
  - ret
  - 'cmp w10, #0x10'
  - b.ne @83
  - 'tbz w11, #0x8, @101'
  - 'cmp w1, #0x0'
  - 'mov w0, #0x0'
  - cbz w1, @50
  - 'sbfiz x1, x1, #0x3, #0x20'
  - b.le @140
  - 'ldr x0, [x3, #0x20]'
  - 'sub x1, x1, #0x8'
  - add x0, x0, x1
  - ldr x1, [x0]
  - 'mov w0, #0x0'
  - 'asr x2, x1, #0x2f'
  - 'cmn w2, #0x4'
  - b.ne @50
  - 'ubfx x0, x1, #0x27, #0x8'
  - 'ldr x2, [x12, #0x70]'
  - 'cmp x0, #0xff'
  - b.eq @146
  - 'ldr w0, [x2, x0, lsl #2]'
  - 'and x1, x1, #0x7fffffffff'
  - 'orr x0, x1, x0, lsl #32'
  - 'mov w1, #0x60'
  - 'str x0, [x12, #0x158]'
  - 'mov w0, #0x1'
  - 'str w1, [x12, #0x16c]'
  - b @50
  - 'and x1, x1, #0x7fffffffffff'
  - 'ldrb w0, [x1, #0xa]'
  - cbz w0, @98
  - 'ldr x30, [sp], #0x10'
  - 'mov w0, #0x0'
  - ret
  - 'ldr x0, [x3, #0x20]'
  - 'ldur x1, [x0, #-0x8]'
  - 'tst x1, #0x3'
  - b.eq @134
  - mvn x1, x1
  - 'and x1, x1, #0xfffffffffffffff8'
  - 'sub x1, x1, #0x8'
  - add x0, x0, x1
  - ldr x1, [x0]
  - 'and x1, x1, #0x7fffffffffff'
  - 'ldrb w2, [x1, #0xa]'
  - cbnz w2, @31
  - 'ldr x13, [x1, #0x20]'
  - 'sub x13, x13, #0x68'
  - b @37
  - 'mov w0, #0x5f'
  - 'str w0, [x12, #0x16c]'
  - 'mov w0, #0x1'
  - b @50
  - 'tbnz w11, #0x9, @131'
  - 'ldr w1, [x4, #0x3f8]'
  - 'tst x11, #0x100'
  - mov x0, x12
  - 'and w2, w1, #0xfffffffe'
  - 'orr w1, w1, #0x1'
  - csel w1, w1, w2, ne
  - 'str w1, [x4, #0x3f8]'
  - bl <address>
  - 'mov w0, #0x1'
  - b @50
  - 'and w0, w11, #0x200'
  - 'tbz w11, #0x9, @50'
  - cbz w1, @49
  - 'ldr w2, [x12, #0x454]'
  - 'add x0, x12, #0x2e0'
  - cmp w1, w2
  - b.hs @49
  - 'ldr x2, [x0, #0x168]'
  - 'ldr x1, [x2, w1, uxtw #3]'
  - cbz x1, @49
  - 'ldrh w2, [x1, #0x6c]'
  - cbnz w2, @49
  - bl <address>
  - 'mov w0, #0x1'
  - b @50
  - bl <address>
  - 'mov w0, #0x1'
  - b @50
  - 'ldurb w2, [x1, #-0x3]'
  - 'mov x1, #0xfffffffffffffff0'
  - 'add w2, w2, #0x2'
  - 'sub x1, x1, w2, lsl #3'
  - add x0, x0, x1
  - b @94
  - 'ldr x0, [x3, #0x28]'
  - add x0, x0, x1
  - b @63
  - 'ldr x0, [x3, #0x28]'
  - add x0, x0, x1
  - b @27
  - 'mov x0, #0x0'
  - b @75
  - 'mov w1, #0x381'
  - bl <address>
  - mov x7, x1
  - 'tbnz w2, #0x8, <address>'
  - 'tbz w2, #0x9, <address>'
  - 'ldrh w2, [x7, #0x3e]'
  - cbz w2, <address>
  - 'add x9, x0, #0x2e0'
  - 'sub x8, x0, #0x70'
  - 'str x30, [sp, #-0x10]!'
  - 'ldr x1, [x8, #0x4b8]'
  - mov x0, x9
  - 'ldr x1, [x1, x2, lsl #3]'
  lua_pcall:
  - 'stp x19, x20, [sp, #-0x40]!'
  - mov x20, x0
  - 'stp x21, x22, [sp, #0x10]'
  - 'ldr x21, [x0, #0x10]'
  - 'stp x23, x24, [sp, #0x20]'
  - mov w24, w2
  - 'ldr x19, [x0, #0x28]'
  - 'str x30, [sp, #0x30]'
  - 'mov x23, #0x0'
  - 'ldrb w22, [x21, #0x91]'
  - cbz w3, @24
  - 'sbfiz x0, x3, #0x3, #0x20'
  - 'cmp w3, #0x0'
  - add x23, x19, x0
  - b.le @22
  - 'ldr x23, [x20, #0x20]'
  - 'sub x0, x0, #0x8'
  - 'add x2, x21, #0xf8'
  - add x23, x23, x0
  - cmp x23, x19
  - csel x23, x2, x23, hs
  - 'ldr x0, [x20, #0x38]'
  - sub x23, x23, x0
  - 'add x4, x19, #0x8'
  - 'sub x0, x19, w1, sxtw #3'
  - 'str x4, [x20, #0x28]'
  - cmp x0, x19
  - b.hs @40
  - 'sub x4, x19, #0x1'
  - sub x4, x4, x0
  - 'lsr x4, x4, #0x3'
  - 'add x0, x4, #0x1'
  - 'sub x4, x19, x4, lsl #3'
  - 'lsl x2, x0, #0x3'
  - mov x0, x4
  - sub x19, x19, x2
  - mov x1, x19
  - bl memmove
  - mov x4, x0
  - 'mov x0, #0xffffffffffffffff'
  - str x0, [x19]
  - mov x3, x23
  - 'add w2, w24, #0x1'
  - mov x1, x4
  - mov x0, x20
  - bl <address>
  - cbz w0, @53
  - 'ldrb w1, [x21, #0x91]'
  - 'and w22, w22, #0xfffffff0'
  - 'and w1, w1, #0xf'
  - orr w1, w1, w22
  - 'strb w1, [x21, #0x91]'
  - 'ldp x21, x22, [sp, #0x10]'
  - 'ldp x23, x24, [sp, #0x20]'
  - 'ldr x30, [sp, #0x30]'
  - 'ldp x19, x20, [sp], #0x40'
  - ret
  - adrp x16, <address>
  - ldr x17, [x16, <low>]
  - add x16, x16, <low>
  - br x17
  - 'sub sp, sp, #0xd0'
  - 'stp x29, x30, [sp, #0xc0]'
  - 'add x29, sp, #0xc0'
  - 'stp x20, x19, [sp, #0xb0]'
  - 'stp d9, d8, [sp, #0x60]'
  - 'stp x22, x21, [sp, #0xa0]'
  - 'stp d11, d10, [sp, #0x50]'
  - 'stp x24, x23, [sp, #0x90]'
  - 'stp d13, d12, [sp, #0x40]'
  - 'stp x26, x25, [sp, #0x80]'
  - 'stp d15, d14, [sp, #0x30]'
  - 'stp x28, x27, [sp, #0x70]'
  - 'mov w21, #0x5'
  - 'str w3, [sp, #0x24]'
  - b <address>
  - 'ldr x28, [x0, #0x50]'
  - 'str w2, [sp, #0x28]'
  - mov x23, x0
  - 'str x0, [sp, #0x10]'
  - 'ldr x22, [x23, #0x10]'
  - mov x19, x1
  - 'str x0, [sp, #0x8]'
  - mov x8, sp
  - str x28, [sp]
  - 'str x8, [x23, #0x50]'
  - 'str x23, [x22, #0x170]'
  - 'ldp x17, x0, [x23, #0x20]'
  - 'mov x24, #0xfff9000000000000'
  - 'mov x25, #0xfff90000'
  - add x21, x21, x19
  - 'mov x26, #0xffffffffffffffff'
  - sub x21, x21, x17
  - sub x28, x0, x19
  - 'str w26, [x22, #0xb8]'
  - 'ldur x2, [x19, #-0x10]'
  - 'asr x15, x2, #0x2f'
  - 'cmn x15, #0x9'
  - 'and x2, x2, #0x7fffffffffff'
  - b.ne <address>
  - 'stur x21, [x19, #-0x8]'
  - 'ldr x21, [x2, #0x20]'
  - 'ldr w16, [x21], #0x4'
  - 'add x9, x22, w16, uxtb #3'
  - 'ubfx x27, x16, #0x8, #0x8'
  - 'ldr x8, [x9, #0xf90]'
  - 'add x27, x19, x27, lsl #3'
  - br x8
