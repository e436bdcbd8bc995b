# shellcheck shell=bash disable=SC2154 # musl.sh sets `host` and `machines`.
# What the Ruby recipes share.

# configure_ruby OPTION...: moves into the source folder, and configures it.
configure_ruby() {
  local lib=$WORK/host/usr/lib
  host_program ruby3.3 RUBYLIB="$lib/ruby/3.3.0:$lib/$HOST_ARCH-linux-gnu/ruby/3.3.0"
  enter_source ruby ruby

  # musl reports only the part of the main stack that is mapped so far, and Ruby would take that
  # for the limit. When the question fails, Ruby asks getrlimit.
  sed -i 's/^\(# define get_main_stack(addr, size)\) .*/\1 (-1)/' thread_pthread.c
  grep -q 'get_main_stack(addr, size) (-1)' thread_pthread.c

  # Debian's musl has crypt_r but not its header. For the other two, configure would have to run a program.
  ./configure --quiet "${machines[@]}" --with-baseruby=ruby3.3 --without-git --disable-install-doc \
    "$@" CXX=false PKG_CONFIG=false \
    ac_cv_func_crypt_r=no ac_cv_func_memcmp_working=yes rb_cv_getcwd_malloc=yes
}

# build_ruby CONFIGURE_OPTION: installs the interpreter alone, and stays in the source folder.
build_ruby() {
  local archdir=$TREE/usr/local/lib/ruby/3.3.0/$host
  configure_ruby --disable-yjit "$1"
  make ruby rbconfig.rb encdb.h

  install -m 755 ruby "$TREE/usr/local/bin/ruby"
  install -D -m 644 rbconfig.rb "$archdir/rbconfig.rb"
  # Ruby loads this at the start, for the names of encodings.
  mkdir "$archdir/enc"
  "$host-gcc" -O2 -w -shared -fPIC -I. -Iinclude -I".ext/include/$host" -o "$archdir/enc/encdb.so" enc/encdb.c
}
