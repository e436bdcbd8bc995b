#!/usr/bin/env bash
# Gives each target valid inputs to start from.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p corpus/{binary,capture,image,matrix,output}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp ../matrix.yaml ../guest-tests/golden/conda/ruby4.0/x86_64.yaml corpus/matrix
printf 'version: 1\nx-a: &a { runtime: ruby }\ndistros: { d: { builds: { b: { <<: [*a], path: p, command: r } } } }' >corpus/matrix/merge

for capture in ../guest-tests/captures/*; do
  zcat "$capture/capture.json.gz" >"corpus/capture/${capture##*/}"
done

printf 'thread (1): a;f (a.py:1);g - b.rb:2 3\nP1;T0:1;a.py:f:1 5\n' >corpus/output/collapsed
echo '{"shared":{"frames":[{"name":"f"}]},"profiles":[{"name":"t","unit":"none","samples":[[0]],"weights":[1]}]}' >corpus/output/speedscope
printf '\x12\x04\x08\x01\x10\x01\x22\x06\x08\x01\x22\x02\x08\x01\x2a\x04\x08\x01\x10\x01\x32\x00\x32\x01f' >corpus/output/pprof
for capture in ../orchestrator/tests/otlp/*; do
  zcat "$capture/capture.json.gz" | jq -r '.outputs.evidence.recordings[0].bytes' | base64 -d >"corpus/output/otlp-${capture##*/}"
done

# Small enough to mutate well.
for kind in libc ruby cpython; do
  for compiler in gcc aarch64-linux-gnu-gcc; do
    "$compiler" -O2 -g -shared -fPIC -nostdlib -Wl,-z,max-page-size=4096 -D"$kind" -o "corpus/binary/$kind-$compiler" seed.c
  done
done
gzip -c corpus/binary/libc-gcc >corpus/binary/packed

mkdir -p "$work/tree/usr/bin"
touch "$work/tree/usr/bin/"{a,.wh.b,.wh..wh..opq}
ln -s /usr/bin "$work/tree/bin"
ln "$work/tree/usr/bin/a" "$work/tree/a"
tar -C "$work/tree" -b1 -cf "$work/layer.tar" .
digest=$(sha256sum <"$work/layer.tar")
printf '{"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' "${digest%% *}" >"$work/config.json"
echo '[{"Config":"config.json","Layers":["layer.tar"]}]' >"$work/manifest.json"
tar -C "$work" -b1 -cf corpus/image/saved manifest.json config.json layer.tar
