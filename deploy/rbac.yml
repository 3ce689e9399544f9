---
# The least that certifying takes. Apply it, and run with: kubectl -n gpu-readiness create token certifier
# The namespace admits privileged pods, so whoever holds that token can reach the nodes.
apiVersion: v1
kind: Namespace
metadata:
  name: gpu-readiness
  labels:
    pod-security.kubernetes.io/enforce: privileged  # RDMA needs IPC_LOCK
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: certifier, namespace: gpu-readiness}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: readiness-gpu-look}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  # A run makes do without the rest: who holds GPUs or nodes, and how pods get at GPUs and NICs.
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, deviceclasses], verbs: [list]}
  - {apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
  - {apiGroups: [trainer.kubeflow.org], resources: [clustertrainingruntimes], verbs: [get]}
  # Whether a job fits its queue.
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues, clusterqueues], verbs: [get]}
  - {apiGroups: [scheduling.volcano.sh, scheduling.run.ai], resources: [queues], verbs: [get]}
---
# Bound in the namespace alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: readiness-gpu-run}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, delete, deletecollection]}
  - {apiGroups: [""], resources: [secrets, services], verbs: [get, create, deletecollection]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, deletecollection]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create, delete, deletecollection]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
  # Only with Trainer, checkpoints, DRA or Volcano.
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs, trainingruntimes]
    verbs: [get, create, delete, deletecollection]
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create, delete]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [get, create, delete]}
  - {apiGroups: [resource.nvidia.com], resources: [computedomains], verbs: [get, create, delete]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: readiness-gpu-look}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: readiness-gpu-look}
subjects: [{kind: ServiceAccount, name: certifier, namespace: gpu-readiness}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readiness-gpu-run, namespace: gpu-readiness}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: readiness-gpu-run}
subjects: [{kind: ServiceAccount, name: certifier, namespace: gpu-readiness}]
