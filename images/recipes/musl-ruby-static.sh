# shellcheck shell=bash
# Ruby in the executable, whose thread-locals are at a fixed offset from the thread pointer.

build_ruby --disable-shared
