apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://@STATE@/containerd.sock
podPidsLimit: 1024

# Nothing outside the cluster's network namespace can reach it.
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }

# So that it starts on a machine that is itself a container, and whose disk may be nearly full.
cgroupDriver: cgroupfs
featureGates: { KubeletInUserNamespace: true, ImageVolume: true }
failSwapOn: false
makeIPTablesUtilChains: false
evictionHard: { nodefs.available: 1%, imagefs.available: 1% }
imageGCHighThresholdPercent: 100
