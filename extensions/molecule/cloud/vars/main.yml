---
scenario_roles: [gcp_infrastructure, vcluster, nvca]
scenario_state: "{{ lookup('file', lookup('env', 'LAB_STANDINS') ~ '/state.json') | from_json }}"
scenario_traces: >-
  {{ scenario_state.gcp.values() | select | list + query('fileglob', lookup('env', 'HOME') ~ '/.kube/*')
     + lookup('pipe', 'kubectl get pods -n nvca-operator -o name').split() }}
gcp_infrastructure_project: lab-project
gcp_infrastructure_vms: [a100-1, a100-2]
# A dry run makes no GKE cluster, and the lab's tenant has no GPU.
vcluster_host_kubeconfig: "{{ lookup('env', 'KUBECONFIG') }}"
nvca_kubeconfig: "{{ lookup('env', 'KUBECONFIG') }}"
vcluster_project: research
vcluster_platform_password: "{{ lookup('env', 'VCLUSTER_PLATFORM_PASSWORD') }}"
vcluster_platform_remove: true
vcluster_kubernetes_version: v1.35.0
vcluster_uncertified: true
nvca_service_key: "{{ lookup('env', 'NGC_KEY') }}"
nvca_nca_id: account
nvca_cluster_id: cluster
