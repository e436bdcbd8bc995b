# What stackproof tests. docs/matrix.md describes each key.
version: 1
golden: guest-tests/golden

profiles:
  # What a bare `stackproof` runs. A rebuilt package with the same facts does not fail it.
  smoke:
    distros: [debian-trixie]
    builds: [python3.13, ruby3.3]
    backends: [qemu]
    kernels: ["6.12"]
    workloads: [chain, threads, shares]
    fail_on: fact
  # What `./dev test` runs: every source, TLS model and libc.
  ci:
    cells:
      - debian-trixie/python3.13/x86_64/qemu-6.12
      - debian-trixie/ruby3.3/aarch64/qemu-6.12
      - debian-trixie/python3.13-dlopen/aarch64/*
      - conda/python3.14-stripped/x86_64/*
      - conda/ruby4.0/x86_64/*
      - musl/ruby3.3-stripped/x86_64/*
      - native/gcc-O2/aarch64/qemu-5.10
      - native/musl-gcc-O2/x86_64/*
      - more-trixie/php8.4/x86_64/*
      - more-trixie/perl5.40/x86_64/*
      - more-trixie/luajit/x86_64/*
      - more-trixie/node20/x86_64/*
    fail_on: fact
  # Every cell, on what the archives have today. Any change of code layout fails it.
  nightly:
    latest: true
    # Builds from images come with no goldens. Until they are blessed, truth alone judges them.
    may_be_new: [alpine/*, slim/*, alpine-packages/*, ubuntu/*, fedora/*, amazon-linux/*]
  # The qualification of a release: exactly the lock, and nothing that floats.
  release:
    distros: [debian-bullseye, debian-bookworm, debian-trixie, conda, musl, native]
    cells: ["*/qemu-5.10", "*/qemu-6.*"]
    qualify: true

# Real programs, which run unmodified. Each takes a minute or so under emulation, so only some cells
# have them. `--workload NAME` runs one in any cell.
programs:
  imports:
    runtime: cpython
    files: built-in:imports
    arguments: [main.py]
    profiles: &slow-profiles [nightly, release]
    cells: &python-cells
      - debian-trixie/python3.13/*/qemu-6.12
      - conda/python3.9/x86_64/*
      - conda/python3.11/x86_64/*
      - conda/python3.14/x86_64/*
  flask:
    runtime: cpython
    files: built-in:flask
    pip: [flask, gunicorn]
    arguments: [-m, gunicorn, --workers=2, --preload, --timeout=0, "shop:app"]
    drive: "{interpreter} visit.py"
    profiles: *slow-profiles
    cells: *python-cells
  asyncio:
    runtime: cpython
    files: built-in:asyncio
    arguments: [main.py]
    profiles: *slow-profiles
    cells: *python-cells
  gevent:
    runtime: cpython
    files: built-in:gevent
    pip: [gevent]
    arguments: [main.py]
    profiles: *slow-profiles
    cells: *python-cells
  requires:
    runtime: ruby
    files: built-in:requires
    arguments: [main.rb]
    profiles: *slow-profiles
    cells: &ruby-cells
      - debian-trixie/ruby3.3/*/qemu-6.12
      - conda/ruby3.1/*
      - conda/ruby4.0/*
  erb:
    runtime: ruby
    files: built-in:erb
    arguments: [main.rb]
    profiles: *slow-profiles
    cells: *ruby-cells
  twig:
    runtime: php
    files: built-in:twig
    packages: [php-twig]
    arguments: [main.php]
    profiles: *slow-profiles
    cells: [more-trixie/php8.4/*, more-trixie/php8.4-jit/x86_64/*]
  pod:
    runtime: perl
    files: built-in:pod
    arguments: [main.pl]
    profiles: *slow-profiles
    cells: [more-trixie/perl5.40/*, more-conda/perl5.44/*]
  json:
    runtime: luajit
    files: built-in:json
    packages: [lua-dkjson]
    arguments: [main.lua]
    profiles: *slow-profiles
    cells: [more-trixie/luajit/*]
  # Only another profiler can sample this one.
  markdown:
    runtime: node
    files: built-in:markdown
    packages: [node-markdown-it]
    arguments: [main.js]
    profiles: *slow-profiles
    cells: [more-trixie/node20/*]

kernels:
  "5.10": { debian: bullseye }
  "6.1": { debian: bookworm }
  "6.12": { debian: trixie }
  "6.12-16k": { debian: trixie, flavour: 16k, arch: [aarch64] }
  "6.12-rt": { debian: trixie, flavour: rt }
  backports: { debian: trixie-backports }
  sid: { debian: sid }
  # Each is the distro's kernel for VMs. None of these three has been run here.
  ubuntu:
    image: ubuntu:24.04
    run: [apt-get update, DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends linux-image-virtual]
  fedora:
    image: fedora:latest
    run: [dnf install -y --setopt=install_weak_deps=False --setopt=tsflags=noscripts kernel-core kernel-modules-core]
  amazon-linux:
    image: amazonlinux:2023
    run: [dnf install -y --setopt=install_weak_deps=False --setopt=tsflags=noscripts kernel]

defaults:
  arch: [x86_64, aarch64]
  backends: [qemu]
  kernels: ["6.12"]

distros:
  debian-bullseye:
    debian: bullseye
    builds:
      python3.9: { runtime: cpython, packages: [python3.9], debug_packages: [python3.9-dbg], command: python3.9 }
      ruby2.7: { runtime: ruby, packages: [ruby2.7], command: ruby2.7, headers: true }

  debian-bookworm:
    debian: bookworm
    builds:
      python3.11: { runtime: cpython, packages: [python3.11], debug_packages: [python3.11-dbg], command: python3.11 }
      ruby3.1: { runtime: ruby, packages: [ruby3.1], command: ruby3.1, headers: true }

  debian-trixie:
    debian: trixie
    builds:
      python3.13:
        runtime: cpython
        packages: [python3.13]
        debug_packages: [python3.13-dbg]
        command: python3.13
        # Those of the first two lines have a prologue that is relocated, on one architecture or on both.
        hooks: [
          PyComplex_FromDoubles, PyErr_GivenExceptionMatches, PyMem_Free, PyMem_Malloc, PyObject_Free,
          PyObject_IsTrue, PyObject_Malloc, PyType_GenericAlloc, PyUnicode_FromString, PyCallable_Check, PyNumber_Divmod,
          PyFloat_FromDouble, PyList_Append, PyNumber_Long, PyNumber_TrueDivide, PyObject_GetIter,
          PyObject_Hash, PyObject_Repr, PyObject_Str, PyNumber_Absolute,
        ]
        kernels: &every-kernel ["5.10", "6.1", "6.12", "6.12-16k", "6.12-rt", backports, sid]
      ruby3.3: { runtime: ruby, packages: [ruby3.3], command: ruby3.3, headers: true, kernels: *every-kernel }
      python3.13-debug: { runtime: cpython, packages: [python3.13-dbg], command: python3.13d }
      # libpython3.13 under a small program that links it, and under one that opens it.
      python3.13-embedded: { runtime: cpython, recipe: embed-python, command: embed }
      python3.13-dlopen:
        runtime: cpython
        recipe: embed-python
        command: embed-dlopen
        library: libpython3.13.so.1.0
        # With no spare static TLS, a descriptor has to go through the DTV.
        env: { GLIBC_TUNABLES: glibc.rtld.optional_static_tls=0 }

  debian-sid:
    debian: sid
    builds:
      python3.13: { runtime: cpython, packages: [python3.13], command: python3.13 }
      python3.14: { runtime: cpython, packages: [python3.14], debug_packages: [python3.14-dbg], command: python3.14 }
      python3.15: { runtime: cpython, packages: [python3.15], debug_packages: [python3.15-dbg], command: python3.15 }
      ruby3.3: { runtime: ruby, packages: [ruby3.3], command: ruby3.3, headers: true }

  # PGO/LTO builds with their symbols. A build string differs between architectures.
  conda:
    debian: trixie
    builds:
      python3.8: { runtime: cpython, conda: [python=3.8.20=h4a871b0_2_cpython], command: python3.8, arch: [x86_64] }
      python3.9:
        runtime: cpython
        conda: { x86_64: [python=3.9.23=hc30ae73_0_cpython], aarch64: [python=3.9.23=h0819846_0_cpython] }
        command: python3.9
      python3.10:
        runtime: cpython
        conda: { x86_64: [python=3.10.22=h267e890_0_cpython], aarch64: [python=3.10.20=h28be5d3_0_cpython] }
        command: python3.10
      python3.11:
        runtime: cpython
        conda: &conda-3-11 { x86_64: [python=3.11.17=h5f976f7_2_cpython], aarch64: [python=3.11.15=h91f4b29_0_cpython] }
        command: python3.11
      python3.12:
        runtime: cpython
        conda: { x86_64: [python=3.12.15=h5f976f7_2_cpython], aarch64: [python=3.12.13=h91f4b29_0_cpython] }
        command: python3.12
      python3.13:
        runtime: cpython
        conda: { x86_64: [python=3.13.16=hf47f18c_102_cp313], aarch64: [python=3.13.15=hd0fdf85_103_cp313] }
        command: python3.13
      python3.13t:
        runtime: cpython
        conda: { x86_64: [python=3.13.13=h0c81058_0_cp313t], aarch64: [python=3.13.13=h623184c_0_cp313t] }
        command: python3.13t
      python3.14:
        runtime: cpython
        conda: &conda-3-14 { x86_64: [python=3.14.5=habeac84_100_cp314], aarch64: [python=3.14.4=hfd9ac0a_100_cp314] }
        command: python3.14
      python3.14-stripped:
        runtime: cpython
        conda: { x86_64: [python=3.14.5=habeac84_100_cp314], aarch64: [python=3.14.4=hfd9ac0a_100_cp314] }
        command: python3.14
        strip: true
      python3.14t:
        runtime: cpython
        conda: { x86_64: [python=3.14.5=hf9ea5aa_0_cp314t], aarch64: [python=3.14.4=h99b46f0_0_cp314t] }
        command: python3.14t
      python3.15: { runtime: cpython, conda: [python=3.15.1=h6e52b48_100_cp315], command: python3.15, arch: [x86_64] }
      ruby2.7: { runtime: ruby, conda: [ruby=2.7.2=h86e321c_8], command: ruby, arch: [x86_64] }
      ruby3.1: { runtime: ruby, conda: [ruby=3.1.2=hff50039_1], command: ruby, arch: [x86_64] }
      ruby3.2: { runtime: ruby, conda: [ruby=3.2.2=h40894ad_2], command: ruby, arch: [x86_64] }
      ruby3.3: { runtime: ruby, conda: &conda-3-3 [ruby=3.3.6=he7af4c9_0], command: ruby, arch: [x86_64] }
      ruby3.4: { runtime: ruby, conda: [ruby=3.4.8=h498564d_0], command: ruby, arch: [x86_64] }
      ruby4.0: { runtime: ruby, conda: &conda-4-0 [ruby=4.0.6=h95e6935_0], command: ruby, arch: [x86_64] }
      ruby4.0-stripped: { runtime: ruby, conda: [ruby=4.0.6=h95e6935_0], command: ruby, arch: [x86_64], strip: true }

  # The same interpreters, started in ways that change their threads or their native stacks.
  conda-modes:
    debian: trixie
    builds:
      python3.14-jit: { runtime: cpython, conda: *conda-3-14, command: python3.14, env: { PYTHON_JIT: "1" }, arch: [x86_64] }
      python3.14-perf: { runtime: cpython, conda: *conda-3-14, command: python3.14, flags: [-X, perf] }
      ruby4.0-mn: { runtime: ruby, conda: *conda-4-0, command: ruby, env: { RUBY_MN_THREADS: "1" }, arch: [x86_64] }
      ruby4.0-zjit: { runtime: ruby, conda: *conda-4-0, command: ruby, flags: [--zjit], arch: [x86_64] }

  # On the glibc of RHEL 7 and of RHEL 8. That of Amazon Linux 2 lies between them.
  old-glibc:
    debian: trixie
    builds:
      python3.11-2.17: { runtime: cpython, conda: *conda-3-11, glibc: "2.17", command: python3.11 }
      python3.14-2.28: { runtime: cpython, conda: *conda-3-14, glibc: "2.28", command: python3.14 }
      ruby3.3-2.17: { runtime: ruby, conda: *conda-3-3, glibc: "2.17", command: ruby, arch: [x86_64] }
      ruby4.0-2.28: { runtime: ruby, conda: *conda-4-0, glibc: "2.28", command: ruby, arch: [x86_64] }

  # The newest build of each minor version, those to come included.
  conda-latest:
    debian: trixie
    arch: [x86_64]
    builds:
      python: { runtime: cpython, conda: ["python>=3.14"], each: minor, command: python }
      ruby: { runtime: ruby, conda: ["ruby>=3.4"], each: minor, command: ruby }

  # Built from Debian's source packages, as the official Alpine images are configured. No glibc.
  musl:
    debian: trixie
    builds:
      python3.13: { runtime: cpython, recipe: musl-python, command: python3.13 }
      ruby3.3: { runtime: ruby, recipe: musl-ruby, command: ruby }
      ruby3.3-stripped: { runtime: ruby, recipe: musl-ruby, command: ruby, strip: true }
      ruby3.3-static: { runtime: ruby, recipe: musl-ruby-static, command: ruby }
      ruby3.3-yjit: { runtime: ruby, recipe: musl-ruby-yjit, command: ruby }

  # Built as python-build-standalone builds the CPython that uv installs.
  standalone:
    debian: trixie
    builds:
      python3.13: { runtime: cpython, recipe: standalone-python, command: python3.13 }
      python3.13-bolt: { runtime: cpython, recipe: standalone-python-bolt, command: python3.13, arch: [x86_64] }

  # PHP, Perl, LuaJIT and Node. Debian's are stripped. Bullseye's LuaJIT and Node are too old to be read.
  more-bullseye:
    debian: bullseye
    builds:
      php7.4: { runtime: php, packages: [php7.4-cli], command: php7.4, headers: true }
      perl5.32: &debians-perl { runtime: perl, packages: [perl], command: perl, headers: true }

  more-bookworm:
    debian: bookworm
    builds:
      php8.2: { runtime: php, packages: [php8.2-cli], command: php8.2, headers: true }
      perl5.36: *debians-perl
      luajit: &debians-luajit { runtime: luajit, packages: [luajit], command: luajit }
      luajit-openresty: { runtime: luajit, packages: [luajit2], command: luajit }
      node18: &debians-node { runtime: node, packages: [nodejs], command: node }

  more-trixie:
    debian: trixie
    builds:
      php8.4: &debians-php { runtime: php, packages: [php8.4-cli], command: php8.4, headers: true }
      php8.4-opcache:
        <<: *debians-php
        flags: [-dzend_extension=opcache, -dopcache.enable_cli=1, -dopcache.file_update_protection=0]
      php8.4-jit:
        <<: *debians-php
        flags: [-dzend_extension=opcache, -dopcache.enable_cli=1, -dopcache.file_update_protection=0, -dopcache.jit=tracing]
      # The command only starts php-fpm, and has one of its workers run the workload.
      php8.4-fpm:
        <<: *debians-php
        packages: [php8.4-cli, php8.4-fpm]
        flags: [/stackproof/fpm.php, /usr/sbin/php-fpm8.4, -dzend_extension=opcache, -dopcache.file_update_protection=0]
        library: /usr/sbin/php-fpm8.4
      php8.4-zts: { runtime: php, recipe: php-zts, command: php, arch: [x86_64] }
      perl5.40: *debians-perl
      perl5.40-unthreaded: { runtime: perl, recipe: perl-unthreaded, command: perl, arch: [x86_64] }
      luajit: { <<: *debians-luajit, headers: true }
      luajit-nginx:
        runtime: luajit
        packages: [nginx, libnginx-mod-http-lua]
        command: sh
        flags: [/stackproof/nginx.sh]
        library: libluajit-5.1.so.2
        headers: true
      node20: *debians-node

  more-sid:
    debian: sid
    builds:
      php8.4: *debians-php
      perl: *debians-perl
      luajit: *debians-luajit
      node: *debians-node

  more-conda:
    debian: trixie
    arch: [x86_64]
    builds:
      php7.4: { runtime: php, conda: [php=7.4.27=h4c46382_1], command: php, headers: true }
      php8.0: { runtime: php, conda: [php=8.0.14=h4c46382_1], command: php, headers: true }
      php8.1: { runtime: php, conda: [php=8.1.13=hf4526c7_0], command: php, headers: true }
      # Its package does not say that it needs libcurl.
      php8.5: &condas-php { runtime: php, conda: [php=8.5.9=hbf15913_0, libcurl], command: php, headers: true }
      php8.5-stripped: { <<: *condas-php, strip: true }
      php8.5-jit:
        <<: *condas-php
        flags: [-dopcache.enable_cli=1, -dopcache.file_update_protection=0, -dopcache.jit=function]
      perl5.32: { runtime: perl, conda: [perl=5.32.1=10_h7cc23a3_perl5], command: perl, headers: true }
      perl5.44: &condas-perl { runtime: perl, conda: [perl=5.44.0=1_h7cc23a3_perl5], command: perl, headers: true }
      perl5.44-stripped: { <<: *condas-perl, strip: true }
      luajit: { runtime: luajit, conda: [luajit=2.1.1744318430=h73b1eb8_0], command: luajit }
      luajit-openresty: { runtime: luajit, conda: [luajit-openresty=2.1_20260415=h280c20c_0], command: luajit }
      node22: { runtime: node, conda: [nodejs=22.22.3=h273caaf_0], command: node }
      node24: &condas-node { runtime: node, conda: [nodejs=24.16.0=h3d65ac4_0], command: node }
      node24-stripped: { <<: *condas-node, strip: true }
      node26: { runtime: node, conda: [nodejs=26.10.0=ha5cdc1e_0], command: node }

  # C workloads with no frame pointers, unwound by their tables.
  native:
    debian: trixie
    builds:
      gcc-O0: { runtime: native, recipe: native-gcc, command: gcc-O0 }
      gcc-O2: { runtime: native, recipe: native-gcc, command: gcc-O2, kernels: *every-kernel }
      gcc-Os: { runtime: native, recipe: native-gcc, command: gcc-Os }
      clang-O0: { runtime: native, recipe: native-clang, command: clang-O0 }
      clang-O2: { runtime: native, recipe: native-clang, command: clang-O2 }
      clang-Os: { runtime: native, recipe: native-clang, command: clang-Os }
      # With those distros' hardening flags.
      ubuntu-O2: { runtime: native, recipe: native-hardened, command: ubuntu-O2 }
      fedora-O2: { runtime: native, recipe: native-hardened, command: fedora-O2 }
      musl-gcc-O2: { runtime: native, recipe: native-musl, command: gcc-O2 }
      # In Docker, because an emulated processor is never interrupted inside a prologue.
      mingw-O2:
        runtime: native
        recipe: native-wine
        command: mingw-O2
        library: /usr/local/bin/mingw-O2.exe
        workloads: [chain, calls]
        arch: [x86_64]
        backends: [docker]

  # The official images. They have no goldens here, so they give `new` until you bless them.
  alpine:
    backends: [auto]
    builds:
      python3.13: { runtime: cpython, image: "python:3.13-alpine", command: python3 }
      python3.14: { runtime: cpython, image: "python:3.14-alpine", command: python3 }
      ruby3.3: { runtime: ruby, image: "ruby:3.3-alpine", command: ruby }
      ruby3.4: { runtime: ruby, image: "ruby:3.4-alpine", command: ruby }
      php8.4: { runtime: php, image: "php:8.4-cli-alpine", command: php }
      php8.4-zts: { runtime: php, image: "php:8.4-zts-alpine", command: php }
      luajit: { runtime: luajit, image: "openresty/openresty:alpine", command: luajit }
      node24: { runtime: node, image: "node:24-alpine", command: node }

  slim:
    backends: [auto]
    builds:
      python3.13: { runtime: cpython, image: "python:3.13-slim", command: python3 }
      python3.14: { runtime: cpython, image: "python:3.14-slim", command: python3 }
      ruby3.3: { runtime: ruby, image: "ruby:3.3-slim", command: ruby }
      ruby3.4: { runtime: ruby, image: "ruby:3.4-slim", command: ruby }
      php8.4: { runtime: php, image: "php:8.4-cli", command: php }
      perl5.42: { runtime: perl, image: "perl:5.42-slim", command: perl }
      perl5.42-threaded: { runtime: perl, image: "perl:5.42-slim-threaded", command: perl }
      node24: { runtime: node, image: "node:24-slim", command: node }

  # Other distros' own packages, which their package managers install. None has been run here.
  alpine-packages:
    builds:
      python: { runtime: cpython, image: "alpine:3", run: [apk add python3], command: python3 }
      ruby: { runtime: ruby, image: "alpine:3", run: [apk add ruby], command: ruby }
      perl: { runtime: perl, image: "alpine:3", run: [apk add perl], command: perl }

  ubuntu:
    kernels: [ubuntu]
    builds:
      python:
        runtime: cpython
        image: ubuntu:24.04
        run: [apt-get update, DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3]
        command: python3
      ruby:
        runtime: ruby
        image: ubuntu:24.04
        run: [apt-get update, DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ruby]
        command: ruby

  fedora:
    kernels: [fedora]
    builds:
      python: { runtime: cpython, image: "fedora:latest", run: [dnf install -y python3], command: python3 }
      ruby:
        runtime: ruby
        image: fedora:latest
        # Where rubypick is installed, `ruby` is a script that starts `ruby-mri`.
        run: [dnf install -y ruby, "test ! -e /usr/bin/ruby-mri || ln -sf ruby-mri /usr/bin/ruby"]
        command: ruby

  amazon-linux:
    kernels: [amazon-linux]
    builds:
      python: { runtime: cpython, image: "amazonlinux:2023", run: [dnf install -y python3.12], command: python3.12 }
      ruby: { runtime: ruby, image: "amazonlinux:2023", run: [dnf install -y ruby], command: ruby }
