---
# An empty value is unset. meta/argument_specs.yml says what each one means.
gcp_infrastructure_state: present
gcp_infrastructure_timeout: 30m
gcp_infrastructure_project: ""
gcp_infrastructure_zone: us-central1-a
gcp_infrastructure_network: default
gcp_infrastructure_subnet: default

gcp_infrastructure_cluster: gpu-control
gcp_infrastructure_cluster_machine_type: e2-standard-4
gcp_infrastructure_cluster_flags: []
gcp_infrastructure_kubeconfig: "~/.kube/{{ gcp_infrastructure_cluster }}.yaml"
gcp_infrastructure_router: "{{ gcp_infrastructure_cluster }}-router"
gcp_infrastructure_nat: "{{ gcp_infrastructure_cluster }}-nat"
gcp_infrastructure_firewall: "{{ gcp_infrastructure_cluster }}-iap"
gcp_infrastructure_internal_firewall: "{{ gcp_infrastructure_cluster ~ '-internal' if gcp_infrastructure_firewall else '' }}"

gcp_infrastructure_vms: []
gcp_infrastructure_machine_type: a2-highgpu-1g
gcp_infrastructure_spot: true
gcp_infrastructure_image_family: ubuntu-2204-lts
gcp_infrastructure_image_project: ubuntu-os-cloud
gcp_infrastructure_disk_size: 200GB
gcp_infrastructure_vm_flags: []
gcp_infrastructure_group: gpu_nodes
gcp_infrastructure_ssh_key: "~/.ssh/google_compute_engine"
