---
scenario_roles: [prometheus_crds, gpu_operator, network_operator, dra_driver, trainer]
scenario_traces: >-
  {{ lookup('pipe', 'kubectl get pods -A -o name').split()
     + lookup('pipe', 'kubectl get crd servicemonitors.monitoring.coreos.com --ignore-not-found -o name').split() }}
network_operator_rdma_resource: fabric
gpu_operator_rdma: peermem
gpu_operator_values:
  mig: {strategy: none}
  # The user's own list must not cost the role's toleration.
  daemonsets:
    tolerations: [{key: example.com/pool, operator: Exists}]
