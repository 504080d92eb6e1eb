# The first process in the test cluster's namespaces. It starts the cluster and runs its arguments. When it ends, the
# kernel ends every program and Pod.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
source "$here/../common.sh"
state=$CLUSTER_STATE
node_address=10.213.0.1
# The first address of the services' range is the API server's. Holding it here saves running kube-proxy.
service_range=10.213.1.0/24 api_address=10.213.1.1

keep_off_the_machine() {
  local folder setting
  for folder in /var/lib/kubelet /var/lib/cni /var/log/containers /var/log/pods /run/containerd /run/netns; do
    mkdir -p "$folder"
    mount -t tmpfs none "$folder"
  done
  # The kubelet would set these for the whole machine, so it is shown files that already hold its values.
  for setting in kernel/panic:10 kernel/panic_on_oops:1 vm/overcommit_memory:1 \
    kernel/keys/root_maxkeys:1000000 kernel/keys/root_maxbytes:25000000; do
    echo "${setting#*:}" >"$state/${setting//\//.}"
    mount --bind "$state/${setting//\//.}" "/proc/sys/${setting%:*}"
  done
  mount --make-rshared /
}

write_settings() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,tests,1,system:masters" >"$state/tokens.csv"
  openssl genrsa -out "$state/accounts.key" 2>/dev/null
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=cluster -addext "subjectAltName=IP:$api_address" \
    -keyout "$state/api.key" -out "$state/api.crt" 2>/dev/null
  {
    kubectl config set-cluster tests --server "https://$api_address" --certificate-authority "$state/api.crt"
    kubectl config set-credentials tests --token "$token"
    kubectl config set-context tests --cluster tests --user tests
    kubectl config use-context tests
  } >/dev/null
  for file in containerd.toml kubelet.yaml pods.conflist; do sed "s|@STATE@|$state|" "$here/$file" >"$state/$file"; done
}

# A program that is killed comes back, as it would under systemd. Its process id is in $state/NAME.pid.
keep_running() {
  while :; do
    "$@" &
    echo $! >"$state/$1.pid"
    wait $! || sleep 1
  done >>"$state/$1.log" 2>&1 </dev/null &
}

eventually() {
  local deadline=$((SECONDS + 180))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "the test cluster never passed \`$*\`. Its logs are in $state."
    sleep 1
  done
}

keep_off_the_machine
ip link set lo up
ip link add cluster type bridge
ip address add "$node_address/32" dev cluster
ip address add "$api_address/32" dev cluster
ip link set cluster up
write_settings

keep_running docker-registry serve "$state/registry.yaml"
keep_running containerd --config "$state/containerd.toml"
keep_running etcd --data-dir "$state/etcd" --unsafe-no-fsync
keep_running kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port 443 --advertise-address "$node_address" \
  --tls-cert-file "$state/api.crt" --tls-private-key-file "$state/api.key" --service-cluster-ip-range "$service_range" \
  --token-auth-file "$state/tokens.csv" --authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
  --feature-gates ImageVolume=true \
  --enable-admission-plugins OwnerReferencesPermissionEnforcement --service-account-issuer matrix-tests \
  --service-account-key-file "$state/accounts.key" --service-account-signing-key-file "$state/accounts.key"
eventually ctr --address "$state/containerd.sock" --namespace k8s.io images import "$state/pause.tar"
eventually kubectl get --raw /readyz

keep_running kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false
keep_running kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false \
  --service-account-private-key-file "$state/accounts.key" --root-ca-file "$state/api.crt"
keep_running kubelet --kubeconfig "$KUBECONFIG" --config "$state/kubelet.yaml" --root-dir "$state/kubelet" \
  --cert-dir "$state/kubelet-certificates" --node-ip "$node_address" --hostname-override node
eventually kubectl wait --for condition=Ready node/node --timeout 1s
eventually kubectl get serviceaccount default

"$@"
