# shellcheck shell=bash
# What the musl recipes share: a compiler for musl, and a tree with musl and a shell in it.

host=$ARCH-linux-musl
sysroot=$WORK/target/usr
loader=ld-musl-$ARCH.so.1
libc=libc.musl-$ARCH.so.1

# Every build is a cross build, so that a host of either architecture makes the same choices.
machines=(--build="$HOST_ARCH-linux-gnu" --host="$host")

install_libc() {
  install -D -m 755 "$sysroot/lib/$host/libc.so" "$TREE/lib/$loader"
  ln -s "$loader" "$TREE/lib/$libc"
  mkdir -p "$TREE"/{bin,dev,etc,proc,root,run,sys,tmp,usr/bin,usr/lib,usr/local/bin,usr/local/lib}
  printf '%s\n' 'ID=stackproof-musl' 'NAME="stackproof musl"' 'PRETTY_NAME="stackproof musl"' \
    >"$TREE/etc/os-release"
}

make_compiler() {
  local lib=$sysroot/lib/$host tool own flags=
  own=$(dirname "$("${CROSS}gcc" -print-libgcc-file-name)")
  # Debian's musl has no soname, so programs record the name that the linker found it by.
  mv "$lib/libc.so" "$lib/$libc"
  echo "INPUT(-l:$libc)" >"$lib/libc.so"
  # Without the host's library folders, configure cannot find a library that was built for glibc.
  cat >"$WORK/musl.specs" <<EOF
*link_libgcc:
-L$lib -L$own

*link:
+ -nostdlib -z now -z relro --compress-debug-sections=zlib

EOF
  # libgcc's atomics call into glibc.
  [[ $ARCH != aarch64 ]] || flags=-mno-outline-atomics
  cat >"$WORK/bin/$host-gcc" <<EOF
#!/bin/sh
# CPython's configure stops if this answer names another libc than the headers do.
[ "\$1" != --print-multiarch ] || exit 0
exec ${CROSS}gcc -mmusl -specs=$WORK/musl.specs -B$lib -static-libgcc -nostdinc \\
  -isystem $sysroot/include/$host -isystem $own/include \\
  -isystem $sysroot/include/$ARCH-linux-gnu -isystem $sysroot/include \\
  -ffile-prefix-map=$WORK=/usr -fstack-protector-strong $flags "\$@"
EOF
  chmod +x "$WORK/bin/$host-gcc"
  for tool in ar as ld nm objcopy objdump ranlib readelf strip; do
    ln -s "$(command -v "$CROSS$tool")" "$WORK/bin/$host-$tool"
  done
}

install_shell() {
  enter_source dash dash
  ./configure --quiet "${machines[@]}" CC_FOR_BUILD="${CC_FOR_BUILD:-gcc}" CFLAGS='-Os -w' LDFLAGS=-s
  make
  install -m 755 src/dash "$TREE/bin/sh"
}

install_libc
make_compiler
install_shell
