# shellcheck shell=bash disable=SC2154 # musl.sh sets `host` and `machines`.
# CPython in a shared library, with LTO and without PGO, as the official Alpine image has it.

version=3.13
stdlib=$TREE/usr/local/lib/python$version
modules=(_contextvars _ctypes _opcode _posixsubprocess _socket _struct array fcntl math select)
modules=("${modules[@]/#/Modules/}")
modules=("${modules[@]/%/.cpython-${version/./}-$host.so}")

# The seed fixes the order of the sets in frozen modules.
host_program "python$version" PYTHONHOME="$WORK/host/usr" PYTHONHASHSEED=0 PYTHONDONTWRITEBYTECODE=1
enter_source python Python

# The variables answer what configure would otherwise have to run a program for.
./configure --quiet "${machines[@]}" --with-build-python="python$version" --with-pkg-config=no \
  --enable-option-checking=fatal --enable-shared --with-lto --without-static-libpython \
  ac_cv_aligned_required=no ac_cv_broken_sem_getvalue=no ac_cv_buggy_getaddrinfo=no \
  ac_cv_computed_gotos=yes ac_cv_file__dev_ptc=no ac_cv_file__dev_ptmx=yes \
  ac_cv_kthread=no ac_cv_pthread=no ac_cv_pthread_is_default=yes ac_cv_pthread_system_supported=yes \
  ac_cv_working_tzset=yes

# The link generates all the code, so fat objects would only be compiled twice.
flags=(
  CFLAGS_NODIST='-fno-fat-lto-objects -w'
  EXTRA_CFLAGS='-DTHREAD_STACK_SIZE=0x100000 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer'
)
make "${flags[@]}" "libpython$version.so" libpython3.so pybuilddir.txt "${modules[@]}"
make "${flags[@]}" LDFLAGS="-Wl,-rpath,'\$\$ORIGIN/../lib'" python

# `make install` would build every module, and link a test program with LTO.
install -m 755 python "$TREE/usr/local/bin/python$version"
ln -s "python$version" "$TREE/usr/local/bin/python3"
install -m 755 "libpython$version.so.1.0" "$TREE/usr/local/lib"
rm -r Lib/{ensurepip,idlelib,test,tkinter,turtledemo}
cp -R Lib "$stdlib"
install -D -m 755 -t "$stdlib/lib-dynload" "${modules[@]}"
settings=_sysconfigdata__linux_$host.py
sed "s|$WORK|/usr|g" "$(<pybuilddir.txt)/$settings" >"$stdlib/$settings"
