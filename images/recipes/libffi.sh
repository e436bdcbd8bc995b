# shellcheck shell=bash disable=SC2154 # musl.sh sets `host` and `sysroot`.
# Adds a static libffi to the compiler's folders, for ctypes.
#
# Its source comes without a configure script. Compiling it here spares the host autoconf,
# automake and libtool.

enter_source libffi libffi
case $ARCH in
  x86_64) port=x86 port_files=(ffi64.c unix64.S ffiw64.c win64.S) ;;
  aarch64) port=aarch64 port_files=(ffi.c sysv.S) ;;
esac

sed -e "s/@TARGET@/${ARCH^^}/" -e 's/@HAVE_LONG_DOUBLE@/1/' -e 's/@FFI_EXEC_TRAMPOLINE_TABLE@/0/' \
  include/ffi.h.in >"$sysroot/include/$host/ffi.h"
cp "src/$port/ffitarget.h" "$sysroot/include/$host"
{
  printf '#define %s 1\n' STDC_HEADERS HAVE_{ALLOCA_H,MEMCPY,MEMFD_CREATE,LONG_DOUBLE,RO_EH_FRAME} \
    HAVE_AS_{CFI_PSEUDO_OP,X86_PCREL,X86_64_UNWIND_SECTION_TYPE}
  cat <<'EOF'
#define EH_FRAME_FLAGS "a"
#ifdef LIBFFI_ASM
#define FFI_HIDDEN(symbol) .hidden symbol
#else
#define FFI_HIDDEN __attribute__((visibility("hidden")))
#endif
EOF
} >fficonfig.h

"$host-gcc" -c -O2 -w -fPIC -I. -Iinclude src/{closures,prep_cif,tramp,types}.c "${port_files[@]/#/src/$port/}"
"$host-ar" rcs "$sysroot/lib/$host/libffi.a" ./*.o
