# shellcheck shell=bash
# What the CPython recipes share.

version=3.13
stdlib=$TREE/usr/local/lib/python$version

# configure_python OPTION...: moves into the source folder, and configures a cross build.
configure_python() {
  # The seed fixes the order of the sets in frozen modules.
  host_program "python$version" PYTHONHOME="$WORK/host/usr" PYTHONHASHSEED=0 PYTHONDONTWRITEBYTECODE=1
  enter_source python Python

  # The variables answer what configure would otherwise have to run a program for.
  ./configure --quiet --with-build-python="python$version" --with-pkg-config=no \
    --enable-option-checking=fatal "$@" \
    ac_cv_aligned_required=no ac_cv_broken_sem_getvalue=no ac_cv_buggy_getaddrinfo=no \
    ac_cv_computed_gotos=yes ac_cv_file__dev_ptc=no ac_cv_file__dev_ptmx=yes \
    ac_cv_kthread=no ac_cv_pthread=no ac_cv_pthread_is_default=yes ac_cv_pthread_system_supported=yes \
    ac_cv_working_tzset=yes
}

# install_python PROGRAM: `make install` would build every module, and link a test program with LTO.
install_python() {
  local settings
  install -D -m 755 "$1" "$TREE/usr/local/bin/python$version"
  ln -s "python$version" "$TREE/usr/local/bin/python3"
  rm -r Lib/{ensurepip,idlelib,test,tkinter,turtledemo}
  mkdir -p "$stdlib/lib-dynload"
  cp -R Lib/. "$stdlib"
  for settings in "$(<pybuilddir.txt)"/_sysconfigdata_*.py; do
    sed "s|$WORK|/usr|g" "$settings" >"$stdlib/${settings##*/}"
  done
}
