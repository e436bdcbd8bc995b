#!/usr/bin/env bash
# Puts stackproof into the PATH of a GitHub job: the archive of the release $RELEASE of $REPOSITORY
# if there is one for this machine, and else a build of the source that this script is in.
set -euo pipefail

source_folder=$(cd "$(dirname "$0")/.." && pwd)
prefix=$RUNNER_TEMP/stackproof
downloads=$(mktemp -d -p "$RUNNER_TEMP")
pattern="stackproof-*-$(uname -m)-linux.tar.gz"
mkdir -p "$prefix/bin"

if [[ -n $RELEASE && -n $REPOSITORY ]] &&
  gh release download "$RELEASE" --repo "$REPOSITORY" --dir "$downloads" --pattern "$pattern" --pattern "$pattern.sha256"; then
  # An archive that does not match ends the job.
  (cd "$downloads" && sha256sum --check --strict ./*.sha256)
  tar -xzf "$downloads"/*.tar.gz -C "$downloads" --strip-components=1
fi

# The archive needs a libc that is no older than the one it was built with.
if [[ -e $downloads/stackproof ]] && "$downloads/stackproof" --version; then
  mv "$downloads/stackproof" "$prefix/bin"
  "$source_folder/dev" setup --run
else
  echo "there is no release archive for this runner, so stackproof is compiled; the input \`release\` names one"
  "$source_folder/dev" setup --all
  cargo install --locked --force --path "$source_folder/orchestrator" --root "$prefix" --target-dir "$RUNNER_TEMP/stackproof-build"
fi
echo "$prefix/bin" >>"$GITHUB_PATH"
