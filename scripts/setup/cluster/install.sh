# What the test cluster is made of. None of it comes from an image registry.

install_cluster_programs() {
  if [[ ! -x $1/bin/kubelet ]]; then
    command -v micromamba >/dev/null || fail "the test cluster comes from conda-forge. Install micromamba."
    say "installing Kubernetes."
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge \
      kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client etcd >&2
  fi
  local packages=(busybox-static containernetworking-plugins docker-registry iproute2 iptables openssl)
  command -v containerd >/dev/null || packages+=(containerd)
  dpkg --status "${packages[@]}" >/dev/null 2>&1 || install_packages "${packages[@]}"
}

# The process that holds a Pod's namespaces.
save_pause_image() {
  has_image matrix/pause:1 ||
    tar --create --directory /bin busybox |
    docker import --change 'ENTRYPOINT ["/busybox", "sleep", "infinity"]' - matrix/pause:1 >/dev/null
  docker save --output "$1" matrix/pause:1
}

# It asks for a login, which is in $CLUSTER_STATE/docker/config.json.
configure_registry() {
  local password
  password=$(openssl rand -hex 12)
  perl -e 'print "tests:", crypt($ARGV[0], q($2b$04$) . "." x 22), "\n"' "$password" >"$CLUSTER_STATE/htpasswd"
  mkdir "$CLUSTER_STATE/docker"
  echo "{\"auths\": {\"$CLUSTER_REGISTRY\": {\"auth\": \"$(printf 'tests:%s' "$password" | base64)\"}}}" \
    >"$CLUSTER_STATE/docker/config.json"
  cat >"$CLUSTER_STATE/registry.yaml" <<YAML
version: 0.1
storage: { filesystem: { rootdirectory: $CLUSTER_STATE/registry } }
http: { addr: "127.0.0.1:${CLUSTER_REGISTRY#*:}" }
auth: { htpasswd: { realm: tests, path: $CLUSTER_STATE/htpasswd } }
YAML
}
