---
argument_specs:
  main:
    short_description: Create a GKE control cluster and GPU VMs on Google Cloud
    description:
      - >-
        Creates the cluster, a router with NAT and VMs without public addresses, and adds the VMs to the inventory,
        reached through IAP. Needs a C(gcloud) that is logged in.
      - Removal deletes only what the role made. Registers C(gcp_infrastructure_result).
    examples: |
      - name: Create a GKE control cluster and GPU VMs on Google Cloud
        hosts: localhost
        gather_facts: false
        roles:
          - role: readiness.gpu.gcp_infrastructure
            gcp_infrastructure_project: my-project
            gcp_infrastructure_vms: [a100-1, a100-2]
    options:
      gcp_infrastructure_state:
        description: Whether to create or delete it all.
        type: str
        choices: [present, absent]
        default: present
      gcp_infrastructure_timeout:
        description: How long each wait may last.
        type: str
        default: 30m
      gcp_infrastructure_project:
        description: The project's ID. Required.
        type: str
      gcp_infrastructure_zone:
        description: The zone.
        type: str
        default: us-central1-a
      gcp_infrastructure_network:
        description: The VPC network.
        type: str
        default: default
      gcp_infrastructure_subnet:
        description: Its subnet.
        type: str
        default: default
      gcp_infrastructure_cluster:
        description: The GKE cluster's name.
        type: str
        default: gpu-control
      gcp_infrastructure_cluster_machine_type:
        description: The type of its one node.
        type: str
        default: e2-standard-4
      gcp_infrastructure_cluster_flags:
        description: More flags for C(gcloud container clusters create).
        type: list
        elements: str
      gcp_infrastructure_kubeconfig:
        description: Where its kubeconfig is written.
        type: str
      gcp_infrastructure_router:
        description: The router's name.
        type: str
      gcp_infrastructure_nat:
        description: The NAT's name.
        type: str
      gcp_infrastructure_firewall:
        description: The name of a rule that admits SSH from IAP. Empty for none.
        type: str
      gcp_infrastructure_internal_firewall:
        description: >-
          The name of a rule that lets these VMs reach each other, as the pod network needs. Empty for none, which is
          the default when C(gcp_infrastructure_firewall) is empty.
        type: str
      gcp_infrastructure_vms:
        description: The VMs' names.
        type: list
        elements: str
      gcp_infrastructure_machine_type:
        description: Their type.
        type: str
        default: a2-highgpu-1g
      gcp_infrastructure_spot:
        description: Make them Spot VMs, deleted when preempted. The next run makes them again.
        type: bool
        default: true
      gcp_infrastructure_image_family:
        description: Their image's family.
        type: str
        default: ubuntu-2204-lts
      gcp_infrastructure_image_project:
        description: That family's project.
        type: str
        default: ubuntu-os-cloud
      gcp_infrastructure_disk_size:
        description: Their boot disk's size.
        type: str
        default: 200GB
      gcp_infrastructure_vm_flags:
        description: More flags for C(gcloud compute instances create).
        type: list
        elements: str
      gcp_infrastructure_group:
        description: The inventory group that they are added to.
        type: str
        default: gpu_nodes
      gcp_infrastructure_ssh_key:
        description: The SSH key, which gcloud makes and registers with OS Login.
        type: str
        default: "~/.ssh/google_compute_engine"
