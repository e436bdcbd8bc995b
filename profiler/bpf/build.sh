#!/usr/bin/env bash
# Compiles the sampler and records the hashes that tie the object to its source.
set -euo pipefail
cd "$(dirname "$0")"
# The maps are described in BTF, which clang writes only beside DWARF.
"${CLANG:-clang}" -target bpfel -mcpu=v2 -O2 -g -fdebug-compilation-dir=. \
  -Wall -Wextra -Werror -c sampler.c -o sampler.o
sha256sum -- *.c *.h sampler.o >sampler.sha256
