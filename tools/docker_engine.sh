# Gives the tests a Docker engine. `./dev` sources this, and lends it its helpers.
# shellcheck shell=bash

engine_answers() { timeout 20 docker version >/dev/null 2>&1; }

# A machine can have the client alone, so the client proves nothing.
has_engine() { engine_answers || { has dockerd && has docker; }; }

# Where no engine answers, starts one that lasts until this script ends. It has its own socket and
# storage, and leaves the machine's network alone: no test container has a network.
start_engine() {
  engine_answers && return
  engine_folder=$(mktemp -d -t stackproof-engine.XXXXXX)
  export DOCKER_HOST=unix://$engine_folder/socket
  say "no Docker engine answers; starting one for this run, at $DOCKER_HOST"
  trap stop_engine EXIT
  # In a session of its own, it outlives a Ctrl-C long enough for the tests to clear up.
  as_root env PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin" setsid --fork dockerd \
    --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
    --host "$DOCKER_HOST" --group "$(id -g)" --pidfile "$engine_folder/pid" \
    --data-root "$engine_folder/data" --exec-root "$engine_folder/exec" \
    </dev/null >"$engine_folder/log" 2>&1
  local deadline=$((SECONDS + 60))
  until engine_answers; do
    if ((SECONDS > deadline)); then
      tail -n 20 "$engine_folder/log" >&2
      die "dockerd did not answer in 60 s; see its log above, or set DOCKER_HOST to another engine"
    fi
    sleep 0.5
  done
}

stop_engine() {
  local pid
  if pid=$(as_root cat "$engine_folder/pid" 2>/dev/null); then
    as_root kill "$pid" || true
    timeout 30 tail --pid "$pid" --follow /dev/null || say "dockerd, process $pid, is slow to stop"
  fi
  # The engine leaves the host's network namespace mounted in its folder.
  as_root umount "$engine_folder/exec/netns/default" 2>/dev/null || true
  as_root rm -rf --one-file-system "$engine_folder" || say "could not remove $engine_folder"
}
