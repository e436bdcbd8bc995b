# shellcheck shell=bash
# What the native recipes share.

# at_each_level NAME COMMAND...: installs NAME-O0, NAME-O2 and NAME-Os. The command takes flags, and `-o FILE` last.
at_each_level() {
  local level
  mkdir -p "$TREE/usr/local/bin"
  for level in O0 O2 Os; do
    "${@:2}" "-$level" -Wall -Wextra -Werror -fomit-frame-pointer -fno-builtin -o "$TREE/usr/local/bin/$1-$level"
  done
}

# Every file is named, since the host's glibc may be newer than the guest's.
include=$WORK/target/usr/include
lib=$WORK/target/usr/lib/$ARCH-linux-gnu
headers=(-nostdinc -isystem "$include" -isystem "$include/$ARCH-linux-gnu")

link_to_glibc() {
  "${CROSS}gcc" -B "$lib" -nodefaultlibs -Wl,-rpath-link,"$lib",--allow-shlib-undefined "$@" "$lib/libc.so.6"
}

with_gcc() {
  link_to_glibc "${headers[@]}" -isystem "$("${CROSS}gcc" -print-file-name=include)" workloads.c "$@"
}

with_clang() {
  clang --target="$ARCH-linux-gnu" -fPIE "${headers[@]}" -isystem "$(clang -print-resource-dir)/include" \
    -c workloads.c "${@:1:$#-2}" -o workloads.o
  link_to_glibc workloads.o "${@: -2}"
}
