apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
tlsCertFile: "@STATE@/tls.crt"
tlsPrivateKeyFile: "@STATE@/tls.key"
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volumeplugins
resolvConf: ""

# The node shares a developer's machine, so the kubelet must not manage or reclaim resources.
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100

# Logs and the node's description must hold still while a test compares two readings.
containerLogMaxSize: 4Gi
nodeLeaseDurationSeconds: 86400
nodeStatusReportFrequency: 24h
nodeStatusMaxImages: 0
