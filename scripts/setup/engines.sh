# Installs what tests/engines starts: a Docker engine behind TLS, Podman with and without root, and a registry.

can_install_packages || fail "these tests start engines of their own, which takes root on Debian or Ubuntu."
for pair in dockerd:docker.io openssl:openssl python3:python3 podman:podman newuidmap:uidmap runc:runc tini:tini \
  docker-registry:docker-registry; do
  command -v "${pair%:*}" >/dev/null || exclusively /run/matrix-engines.lock install_packages "${pair#*:}"
done
