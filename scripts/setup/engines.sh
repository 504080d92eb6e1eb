# Installs what tests/engines starts: a Docker engine behind TLS, and Podman with and without root.

can_install_packages || fail "these tests start engines of their own, which takes root on Debian or Ubuntu."
for pair in dockerd:docker.io openssl:openssl python3:python3 podman:podman newuidmap:uidmap runc:runc tini:tini; do
  command -v "${pair%:*}" >/dev/null || exclusively /run/matrix-engines.lock install_packages "${pair#*:}"
done
