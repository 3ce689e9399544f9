---
# Lets OpenShift admit the checks' pods. Apply it after rbac.yml, which makes the namespace.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: readiness-gpu}
# RDMA locks memory, the inventory reads the kernel log, and an image's own sshd changes its root.
allowedCapabilities: [IPC_LOCK, SYSLOG, SYS_CHROOT]
# The inventory reads the speed of the host's Ethernet, and DCGM reaches the node's own host engine.
allowHostNetwork: true
allowHostPorts: false
allowHostIPC: false
allowHostPID: false
allowHostDirVolumePlugin: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: false
runAsUser: {type: RunAsAny}
seLinuxContext: {type: MustRunAs}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
volumes: [configMap, emptyDir, persistentVolumeClaim, projected, secret]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: readiness-gpu-scc, namespace: gpu-readiness}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [readiness-gpu]
    verbs: [use]
---
# The pods run as the namespace's default account.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readiness-gpu-scc, namespace: gpu-readiness}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: readiness-gpu-scc}
subjects: [{kind: ServiceAccount, name: default, namespace: gpu-readiness}]
