---
# What the checks need in a namespace whose other policies deny everything.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: readiness-gpu, namespace: gpu-readiness}
spec:
  podSelector: &checks
    matchLabels: {app.kubernetes.io/managed-by: readiness.gpu}
  policyTypes: [Ingress, Egress]
  # MPI, NCCL and torchrun choose their ports as they start.
  ingress:
    - from: [{podSelector: *checks}]
  egress:
    - to: [{podSelector: *checks}]
    # Cluster DNS may be a cache on the node, so no pod is named. OpenShift's listens on 5353.
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
        - {protocol: UDP, port: 5353}
        - {protocol: TCP, port: 5353}
