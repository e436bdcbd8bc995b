# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: 8.1.13
facts:
  php.class.name: 8
  php.executor.frame: 488
  php.executor.precision: 512
  php.frame.function: 24
  php.frame.object: 32
  php.frame.position: 0
  php.frame.previous: 48
  php.function.class: 16
  php.function.code: 72
  php.function.file: 144
  php.function.first_line: 152
  php.function.length: 68
  php.function.name: 8
  php.generator.delegate: 152
  php.generator.frame: 56
  php.instruction.line: 24
  php.instruction.size: 32
  php.string.bytes: 24
  php.string.length: 16
confirmed:
  php.class.name: dwarf
  php.executor.frame: dwarf
  php.executor.precision: dwarf
  php.frame.function: dwarf
  php.frame.object: dwarf
  php.frame.position: dwarf
  php.frame.previous: dwarf
  php.function.class: dwarf
  php.function.code: dwarf
  php.function.file: dwarf
  php.function.first_line: dwarf
  php.function.length: dwarf
  php.function.name: dwarf
  php.generator.delegate: dwarf
  php.generator.frame: dwarf
  php.instruction.line: dwarf
  php.instruction.size: dwarf
  php.string.bytes: dwarf
  php.string.length: dwarf
ways:
- global
stacks:
  callback:
    main:
    - '{main} (callback.php:42)'
    - usort
    - Lazy::compare (callback.php:20)
    - Lazy::__get (callback.php:10)
    - preg_replace_callback
    - Lazy::__call (callback.php:15)
    - ReflectionFunction::invoke
    - pèse (callback.php:33)
    - implode
    - class@anonymous::__toString (callback.php:29)
    - '{main} (callback.php(29) : eval()''d code)'
    - 読む (callback.php:38)
    - park (stackproof.php)
  calls:
    fibonacci:
    - '{main}'
    - churn
    - step
    - fibonacci
    measure:
    - '{main}'
    - churn
    - step
    - Token::__construct
    - measure
    scale:
    - '{main}'
    - churn
    - step
    - scale
  chain:
    main:
    - '{main} (chain.php:25)'
    - main (chain.php:22)
    - Shelf::arrange (chain.php:10)
    - array_map
    - Shelf::{closure} (chain.php:10)
    - weigh (chain.php:16)
    - park (stackproof.php)
  coroutines:
    count_up:
    - '{main}'
    - churn
    - step
    - count_up
    produce:
    - '{main}'
    - churn
    - step
    - relay
    - produce
  fibers:
    main:
    - '{main} (fibers.php:20)'
    - Fiber::start
    - consume (fibers.php:14)
    - Fiber::resume
    - produce (fibers.php:9)
    - park (stackproof.php)
  fork: {}
  generators:
    main:
    - '{main} (generators.php:33)'
    - Generator::current
    - consume (generators.php:28)
    - collect (generators.php:23)
    - gather (generators.php:18)
    - relay (generators.php:13)
    - produce (generators.php:8)
    - park (stackproof.php)
  jit: {}
  overflow:
    main:
    - '[cut]'
    - 1022 times descend (overflow.php:9)
    - descend (overflow.php:11)
    - park (stackproof.php)
  recursion:
    main:
    - '{main} (recursion.php:14)'
    - 1000 times descend (recursion.php:9)
    - descend (recursion.php:11)
    - park (stackproof.php)
  shares:
    callee:
    - '{main}'
    - churn
    - step
    - calling
    - callee
    deep:
    - '{main}'
    - churn
    - step
    - 31 times descend
    - deep
    in_c:
    - '{main}'
    - churn
    - step
    - in_c
    in_generator:
    - '{main}'
    - churn
    - step
    - Generator::send
    - in_generator
    shallow:
    - '{main}'
    - churn
    - step
    - shallow
code:
  eval loop:
  - hot
  zend_is_executing:
  - sub rsp, 0x18
  - mov rax, fs:[0x28]
  - mov [rsp+8], rax
  - xor eax, eax
  - lea rax, [<address>]
  - cmp qword ptr [rax+0x1e8], 0
  - setne al
  - mov rdx, [rsp+8]
  - sub rdx, fs:[0x28]
  - jne @13
  - add rsp, 0x18
  - ret
  - call qword ptr [<address>]
