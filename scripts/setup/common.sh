# Shared by the set-up scripts, which are sourced with $root set to the checkout.

say() { echo "matrix: $*" >&2; }

fail() {
  say "$@"
  exit 2
}

can_install_packages() { [[ $EUID == 0 ]] && command -v apt-get >/dev/null; }

install_packages() {
  local log
  # One unreachable source fails the update, yet the others may be enough.
  log=$({ apt-get update -qq || true; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "$@"; } 2>&1 </dev/null) ||
    fail "could not install $*:"$'\n'"$log"
}

# Runs a step while holding a lock file, so that commands started together set things up once.
exclusively() {
  local lock=$1
  shift
  mkdir -p "${lock%/*}"
  (
    if command -v flock >/dev/null; then flock 9; fi
    "$@" 9>&-
  ) 9>"$lock"
}
