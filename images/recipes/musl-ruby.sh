# shellcheck shell=bash
# Ruby in a shared library, as the official Alpine image has it.

build_ruby --enable-shared
cp -P libruby.so* "$TREE/usr/local/lib"
