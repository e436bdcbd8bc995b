# shellcheck shell=bash
cd "$WORK" || exit
at_each_level gcc "$ARCH-linux-musl-gcc" workloads.c
