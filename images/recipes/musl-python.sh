# shellcheck shell=bash disable=SC2154 # musl.sh and cpython.sh set the variables.
# CPython in a shared library, with LTO and without PGO, as the official Alpine image has it.

modules=(_contextvars _ctypes _opcode _posixsubprocess _socket _struct array fcntl math select)
modules=("${modules[@]/#/Modules/}")
modules=("${modules[@]/%/.cpython-${version/./}-$host.so}")

configure_python "${machines[@]}" --enable-shared --with-lto --without-static-libpython

# The link generates all the code, so fat objects would only be compiled twice.
flags=(
  CFLAGS_NODIST='-fno-fat-lto-objects -w'
  EXTRA_CFLAGS='-DTHREAD_STACK_SIZE=0x100000 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer'
)
make "${flags[@]}" "libpython$version.so" libpython3.so pybuilddir.txt "${modules[@]}"
make "${flags[@]}" LDFLAGS="-Wl,-rpath,'\$\$ORIGIN/../lib'" python

install_python python
install -m 755 "libpython$version.so.1.0" "$TREE/usr/local/lib"
install -m 755 -t "$stdlib/lib-dynload" "${modules[@]}"
