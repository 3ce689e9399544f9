---
# An empty value is unset. meta/argument_specs.yml says what each one means.
vcluster_state: present
vcluster_timeout: 15m
vcluster_host_kubeconfig: ""
vcluster_host_context: ""

vcluster_name: gpu-readiness
vcluster_namespace: "tenant-{{ vcluster_name }}"
vcluster_project: default
vcluster_kubeconfig: "~/.kube/{{ vcluster_name }}.yaml"
vcluster_kubernetes_version: ""
vcluster_forward_tokens: true
vcluster_vpn: true
vcluster_node_to_node_vpn: false
vcluster_pod_cidr: 10.64.0.0/16
vcluster_service_cidr: 10.96.0.0/16
vcluster_reserved_cidrs: []
vcluster_uncertified: "{{ provision_uncertified | default(_provision_hands_over is defined) }}"

vcluster_chart: vcluster
vcluster_repository: https://charts.loft.sh
vcluster_version: 0.36.1
vcluster_values: {}

vcluster_platform_install: true
vcluster_platform_remove: false
vcluster_platform_namespace: vcluster-platform
vcluster_platform_chart: vcluster-platform
vcluster_platform_version: 4.11.0
vcluster_platform_values: {}
vcluster_platform_url: ""
vcluster_platform_password: ""
vcluster_platform_access_key: ""
vcluster_platform_validate_certs: true
