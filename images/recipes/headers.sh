# shellcheck shell=bash
# Compiles an interpreter's headers into a library that holds nothing but the DWARF of their types.

# folder_of PATTERN: where the header whose path ends so is included from.
folder_of() {
  local found
  found=$(find -H target installed -path "*/$1" 2>/dev/null | sort | head -n 1)
  [[ -z $found ]] || echo "${found%/"$1"}"
}

mkdir -p installed
flags=()
if python=$(folder_of Python.h) && [[ $python ]]; then
  probe=headers-cpython.c
  flags+=(-I "$python")
elif php=$(folder_of main/php.h) && [[ $php ]]; then
  probe=headers-php.c
  flags+=(-I "$php" -I "$php/main" -I "$php/Zend" -I "$php/TSRM")
elif perl=$(folder_of CORE/perl.h) && [[ $perl ]]; then
  probe=headers-perl.c
  # conda's was configured for a glibc that still had this header.
  mkdir gone && touch gone/xlocale.h
  flags+=(-I "$perl/CORE" -I gone)
elif [[ $(folder_of luajit.h) ]]; then
  probe=headers-luajit.c
  flags+=(-I src/*/src -I "$(folder_of luajit.h)")
else
  probe=headers-ruby.c
  flags+=(-I "$(folder_of ruby/config.h)" -I "$(folder_of ruby/ruby.h)")
  # Up to 3.2 a build installs the VM's own headers for MJIT, already preprocessed.
  for header in "$(folder_of ruby/config.h)"/rb_mjit_min_header-*.h; do
    [[ ! -e $header ]] || flags+=(-DMJIT_HEADER_FILE="\"$WORK/$header\"")
  done
  for source in src/*/; do
    [[ ! -d $source ]] || flags+=(-I "$source")
  done
fi

include=target/usr/include
"${CROSS}gcc" -g -fno-eliminate-unused-debug-types -w -fPIC -shared -nostdlib -nostdinc "${flags[@]}" \
  -isystem "$("${CROSS}gcc" -print-file-name=include)" -isystem "$include/$ARCH-linux-gnu" -isystem $include \
  -ffile-prefix-map="$WORK=/usr/src" -o "$TREE/headers" $probe
