# shellcheck shell=bash
# What the recipes that imitate python-build-standalone share: clang, ThinLTO, and one executable
# that holds libpython and every module.

sysroot=$WORK/target
llvm=usr/lib/llvm-19/bin
common_flags='-fPIC -fstack-protector -fstack-clash-protection -D_FORTIFY_SOURCE=2 -fvisibility=hidden'
common_flags+=' -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fdebug-default-version=4'
common_flags+=" -ffile-prefix-map=$WORK=/usr -w"
link_flags='-Wl,-z,relro,-z,now,--build-id,--compress-debug-sections=zlib'
# These take long to compile, and no workload imports them.
left_out=(_decimal _multibytecodec _codecs_{cn,hk,iso2022,jp,kr,tw})

# The sysroot's linker scripts name files under these two.
ln -s usr/lib "$sysroot/lib"
ln -s usr/lib64 "$sysroot/lib64"
add_command clang $llvm/clang -no-canonical-prefixes --target="$ARCH-linux-gnu" --sysroot="$sysroot" \
  -resource-dir="$WORK/toolchain/usr/lib/llvm-19/lib/clang/19" -fuse-ld=lld -Qunused-arguments
add_command llvm-ar $llvm/llvm-ar

# The two names differ even for the host's architecture, so configure runs nothing that it compiles.
left_out=("${left_out[@]/#/py_cv_module_}")
configure_python --build="$HOST_ARCH-linux-gnu" --host="$ARCH-unknown-linux-gnu" \
  --disable-test-modules --without-ensurepip --with-mimalloc \
  CC=clang AR=llvm-ar READELF=readelf CFLAGS="$common_flags" LDFLAGS="$link_flags" \
  MODULE_BUILDTYPE=static LIBFFI_LIBS=-l:libffi_pic.a ZLIB_LIBS=-l:libz.a "${left_out[@]/%/=n/a}"

# build_python COMPILER_FLAGS LINKER_FLAGS: compiles everything anew.
build_python() {
  find . -name '*.o' -delete
  make CFLAGS_NODIST="$1" LDFLAGS_NODIST="$2" python pybuilddir.txt
}
