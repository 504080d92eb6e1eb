# Makes sure that a Docker engine answers and has a base image. It exports DOCKER_HOST and MATRIX_BASE_IMAGE if they must change.

engine_data=/var/lib/matrix-docker
engine_state=/run/matrix-docker
private_host=unix://$engine_state/docker.sock
official_base=debian:bookworm-slim
bootstrapped_base=matrix/bootstrapped-debian:bookworm

engine_answers() { docker version >/dev/null 2>&1; }

has_image() { docker image inspect "$1" >/dev/null 2>&1; }

# No bridge and no firewall rule, so it changes nothing about the machine's network. Sandboxes need neither.
start_private_engine() {
  DOCKER_HOST=$private_host engine_answers && return
  say "no Docker engine answers, so starting a private one. Stop it with: kill \$(cat $engine_state/pid)"
  if ! command -v dockerd >/dev/null; then
    say "installing Docker."
    install_packages docker.io
    command -v docker >/dev/null || install_packages docker-cli
  fi
  # An engine that was killed leaves these, and the next would take it to be alive.
  rm -f "$engine_state/pid" "$engine_state/exec/containerd/containerd.pid"
  setsid dockerd --bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false \
    --data-root "$engine_data" --exec-root "$engine_state/exec" --pidfile "$engine_state/pid" --host "$private_host" \
    >"$engine_state/log" 2>&1 </dev/null &
  for _ in $(seq 300); do
    DOCKER_HOST=$private_host engine_answers && return
    sleep 0.2
  done
  fail "the engine did not start:"$'\n'"$(tail -n 20 "$engine_state/log")"
}

find_engine() {
  # An engine that the user chose is never replaced. If it is down, matrix says so.
  [[ -n ${DOCKER_HOST:-}${DOCKER_CONTEXT:-} ]] && return
  if command -v docker >/dev/null; then
    engine_answers && return
  elif [[ -S /var/run/docker.sock ]]; then
    return
  fi
  can_install_packages || return 0
  exclusively "$engine_state/lock" start_private_engine
  export DOCKER_HOST=$private_host
}

bootstrap_base_image() {
  has_image "$bootstrapped_base" && return
  say "$official_base cannot be pulled, so bootstrapping Debian from its packages."
  command -v mmdebstrap >/dev/null || install_packages mmdebstrap debian-archive-keyring
  local archive=$engine_state/debian.tar
  # Imported only once it is whole, so that a failure leaves no broken image behind.
  mmdebstrap --quiet --variant=apt --include=python3,ca-certificates,curl,git bookworm "$archive" >&2
  docker import "$archive" "$bootstrapped_base" >/dev/null
  rm "$archive"
}

find_base_image() {
  [[ -n ${MATRIX_BASE_IMAGE:-} ]] && return
  if ! has_image "$bootstrapped_base"; then
    has_image "$official_base" || ! engine_answers || ! can_install_packages && return
    docker pull --quiet "$official_base" >/dev/null 2>&1 && return
    exclusively "$engine_state/lock" bootstrap_base_image
  fi
  export MATRIX_BASE_IMAGE=$bootstrapped_base
}

find_engine
find_base_image
