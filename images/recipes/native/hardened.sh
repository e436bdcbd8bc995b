# shellcheck shell=bash disable=SC2154
# The workloads with the flags that two distros harden their programs with. levels.sh sets $lib.

case $ARCH in
  x86_64) branches=-fcf-protection ;;
  aarch64) branches=-mbranch-protection=standard ;;
esac
hardening=(-O2 -Wall -Wextra -Werror -fno-builtin -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong
  -fstack-clash-protection "$branches" "-Wl,-z,relro,-z,now")
# On aarch64 the stack protector's secret is in the loader.
[[ $ARCH != aarch64 ]] || hardening+=("$lib/ld-linux-aarch64.so.1")

mkdir -p "$TREE/usr/local/bin"
# Ubuntu's compiler has these on for every program, and so also for one with no frame pointers.
with_gcc "${hardening[@]}" -fomit-frame-pointer -o "$TREE/usr/local/bin/ubuntu-O2"
# Fedora builds its packages with these.
with_gcc "${hardening[@]}" -fasynchronous-unwind-tables -fno-omit-frame-pointer \
  -mno-omit-leaf-frame-pointer -o "$TREE/usr/local/bin/fedora-O2"
