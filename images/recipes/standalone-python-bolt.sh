# shellcheck shell=bash disable=SC2154 # standalone.sh sets `sysroot` and `llvm`.
# CPython as python-build-standalone's `pgo+lto` builds have it: with PGO, and then BOLT.

if [[ $ARCH != "$HOST_ARCH" ]]; then
  echo "this recipe runs what it compiles, so it needs a host of the guest's architecture"
  exit 1
fi
add_command llvm-profdata "$llvm/llvm-profdata"
add_command llvm-bolt "$llvm/llvm-bolt"
# BOLT looks for its runtime beside the folder of the running file, which is the loader.
ln -s "$WORK/toolchain/usr/lib/llvm-19/lib" "$WORK/toolchain/lib/lib"

# train PROGRAM: runs it under the guest's own loader.
train() {
  local lib=$sysroot/usr/lib/$ARCH-linux-gnu
  local loaders=("$lib"/ld-linux-*)
  PYTHONHOME=. PYTHONPATH=Lib PYTHONHASHSEED=0 \
    "${loaders[0]}" --library-path "$lib" "$1" -B -S "$WORK/training.py"
}

build_python '-O1 -g0 -fprofile-instr-generate' -fprofile-instr-generate
train ./python
llvm-profdata merge --output="$WORK/python.profdata" default.profraw
build_python "-flto=thin -fprofile-instr-use=$WORK/python.profdata" '-flto=thin -no-pie -Wl,--emit-relocs,--compress-debug-sections=none'

# BOLT cannot move the labels of a computed goto.
skipped=-skip-funcs=_PyEval_EvalFrameDefault,sre_ucs1_match/1,sre_ucs2_match/1,sre_ucs4_match/1
llvm-bolt python -o python.instrumented "$skipped" -instrument \
  -instrumentation-file="$WORK/python.fdata" -instrumentation-binpath="$PWD/python.instrumented"
train ./python.instrumented
llvm-bolt python -o python.bolted "$skipped" -data="$WORK/python.fdata" -update-debug-sections \
  -reorder-blocks=ext-tsp -reorder-functions=cdsort -reorder-functions-use-hot-size \
  -split-functions -split-strategy=cdsplit -split-eh -icf -inline-all -inline-ap -peepholes=none \
  -jump-tables=aggressive -indirect-call-promotion=all -frame-opt=hot
install_python python.bolted
