# shellcheck shell=bash
# Adds two programs that embed Python to Debian's libpython.

libpython=libpython3.13.so.1.0
include=$WORK/target/usr/include
lib=$WORK/target/usr/lib/$ARCH-linux-gnu

# Every file is named, since the host's glibc may be newer than the guest's.
compile() {
  "${CROSS}gcc" -O2 -g -ffile-prefix-map="$WORK=/usr/src" -nostdinc -isystem "$include" \
    -isystem "$include/$ARCH-linux-gnu" -isystem "$("${CROSS}gcc" -print-file-name=include)" \
    -B "$lib" -nodefaultlibs -Wl,-rpath-link,"$lib",--allow-shlib-undefined "$@" "$lib/libc.so.6"
}

mkdir -p "$TREE/usr/local/bin"
compile -o "$TREE/usr/local/bin/embed" embed.c "$lib/$libpython"
compile -o "$TREE/usr/local/bin/embed-dlopen" -DLIBPYTHON="\"$libpython\"" embed-dlopen.c
