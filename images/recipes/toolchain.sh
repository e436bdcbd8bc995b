# shellcheck shell=bash
# Makes the pinned toolchain run from $WORK/toolchain, with nothing of the host's compilers or libc.

toolchain=$WORK/toolchain
toolchain_libraries=$toolchain/lib/$HOST_ARCH-linux-gnu:$toolchain/usr/lib/$HOST_ARCH-linux-gnu
toolchain_loaders=("$toolchain/lib/$HOST_ARCH-linux-gnu"/ld-linux-*)

# Replaces a program with a script that runs it under the toolchain's own loader. GCC starts its
# parts by their paths, so each has to be replaced where it lies. The program still gets the name
# that it was called by, from which it finds those parts.
run_under_own_loader() {
  mv "$1" "$1.elf"
  cat >"$1" <<END
#!/bin/sh
exec ${toolchain_loaders[0]} --library-path $toolchain_libraries --argv0 "\$0" $1.elf "\$@"
END
  chmod +x "$1"
}

# add_command NAME PROGRAM OPTION...: puts the toolchain's program in PATH, if it has that.
add_command() {
  [[ -e $toolchain/$2 ]] || return 0
  printf '#!/bin/sh\nexec %s "$@"\n' "$toolchain/${*:2}" >"$WORK/bin/$1"
  chmod +x "$WORK/bin/$1"
}

while IFS= read -r program; do
  if [[ $(head -c 4 "$program" | tr -d '\0') == $'\x7fELF' ]]; then
    # MinGW's compiler would prefer the host's assembler and linker, whose paths it has in it.
    [[ $program != *mingw32* ]] || sed -i 's|/usr/bin/\(x86_64-w64-mingw32-\(as\|ld\)\)|/not/set/\1|g' "$program"
    run_under_own_loader "$program"
  fi
done < <(find "$toolchain"/usr/{bin,lib} -type f -executable ! -name '*.so*' ! -name '*.dll' | sort)

for compiler in gcc "${CROSS}gcc"; do
  add_command "$compiler" "usr/bin/$compiler" --sysroot="$toolchain"
done
add_command clang usr/lib/llvm-14/bin/clang -no-canonical-prefixes --sysroot="$toolchain"
add_command x86_64-w64-mingw32-gcc usr/bin/x86_64-w64-mingw32-gcc-win32
# The host's libc may be too old for a program that the build compiles and then runs.
CC_FOR_BUILD='gcc -static'
PATH=$WORK/bin:$toolchain/usr/bin:/usr/bin:/bin
export CC_FOR_BUILD
