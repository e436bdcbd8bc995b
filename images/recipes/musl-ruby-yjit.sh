# shellcheck shell=bash disable=SC2154 # musl.sh sets `host`.
# Ruby as the official Alpine image has it: in a shared library, with YJIT and the standard library.

# Debian has Rust's standard library only for glibc. YJIT uses so little of it that musl can serve
# it, once the few names that only glibc has are mended.
rust_target=$ARCH-unknown-linux-gnu
"$host-gcc" -O2 -fPIC -fvisibility=hidden -c -o "$WORK/glibc-names.o" "$WORK/glibc-names.c"
"$host-ar" rs "$("$host-gcc" -print-file-name=libgcc_eh.a)" "$WORK/glibc-names.o"
for name in fstat ftruncate lseek lstat mmap open openat pread pwrite readdir stat; do
  echo "${name}64 $name"
done >"$WORK/large-file-names"

host_program rustc
mv "$WORK/bin/rustc" "$WORK/bin/debian-rustc"
cat >"$WORK/bin/rustc" <<END
#!/bin/sh -e
debian-rustc --sysroot=$WORK/target/usr --target=$rust_target --remap-path-prefix=$WORK=/usr "\$@"
library=$WORK/src/ruby/yjit/target/release/libyjit.a
[ ! -e \$library ] || $host-objcopy --redefine-syms=$WORK/large-file-names --remove-section=.llvmbc \$library
END
chmod +x "$WORK/bin/rustc"

# No library is here for the other extensions, and ripper is a second parser.
configure_ruby --enable-shared --enable-yjit --disable-rpath --with-out-ext='-test-*,fiddle,openssl,psych,ripper,zlib'
# Debian's tarball lacks the bundled gems, and make would download them.
: >gems/bundled_gems
# This hides the settings of any Ruby that the host has, which would move the gems' folder.
install -D /dev/null "$WORK/host/usr/lib/ruby/3.3.0/rubygems/defaults/operating_system.rb"
make
make install DESTDIR="$WORK/installed"
cp -R "$WORK"/installed/usr/local/{bin,lib} "$TREE/usr/local"
sed -i "s|$WORK|/usr|g" "$TREE/usr/local/lib/ruby/3.3.0/$host/rbconfig.rb"
