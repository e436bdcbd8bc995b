# shellcheck shell=bash
# What the recipes that compile a source package share.

# Moves into the one source folder that matches, under a name without a version.
enter_source() {
  mv "$WORK"/src/"$2"-* "$WORK/src/$1"
  cd "$WORK/src/$1" || exit
}

# host_program NAME VARIABLE=VALUE...: puts a program of the suite in PATH. It may need a newer
# glibc than the host has, so it runs under the suite's loader.
host_program() {
  local lib=$WORK/host/usr/lib/$HOST_ARCH-linux-gnu
  local loaders=("$lib"/ld-linux-*)
  cat >"$WORK/bin/$1" <<EOF
#!/bin/sh
exec env ${*:2} ${loaders[0]} --library-path $lib $WORK/host/usr/bin/$1 "\$@"
EOF
  chmod +x "$WORK/bin/$1"
}
