---
argument_specs:
  main:
    short_description: Install NVIDIA's Network Operator and its NicClusterPolicy
    description:
      - Waits until each node with an NVIDIA NIC has its driver and offers the RDMA resource.
    examples: |
      - name: Install NVIDIA's Network Operator and its NicClusterPolicy
        hosts: localhost
        gather_facts: false
        roles:
          - role: readiness.gpu.network_operator
            network_operator_driver: false
    options:
      network_operator_state:
        description: Whether to install or remove it.
        type: str
        choices: [present, absent]
        default: present
      network_operator_timeout:
        description: How long each wait may last.
        type: str
        default: 30m
      network_operator_kubeconfig:
        description: >-
          Path to the GPU cluster's kubeconfig; no C(K8S_AUTH_*) variable is then read. By default the tenant of an
          earlier C(vcluster) role, then C(provision_kubeconfig), then the environment.
        type: str
      network_operator_context:
        description: The kubeconfig's context.
        type: str
      network_operator_namespace:
        description: The release's namespace.
        type: str
        default: network-operator
      network_operator_release:
        description: The release's name.
        type: str
        default: network-operator
      network_operator_chart:
        description: >-
          A chart in the repository, an C(oci://) reference, a URL, or a path that begins with C(/), C(.) or C(~).
        type: str
        default: network-operator
      network_operator_repository:
        description: The Helm repository or C(oci://) folder, for a chart given by name alone.
        type: str
        default: https://helm.ngc.nvidia.com/nvidia
      network_operator_version:
        description: The chart's version.
        type: str
        default: 26.4.1
      network_operator_values:
        description: Chart values, merged over the role's.
        type: dict
      network_operator_nfd:
        description: Install Node Feature Discovery. The GPU Operator brings its own.
        type: bool
        default: false
      network_operator_driver:
        description: Install the DOCA NIC driver. Turn it off where the hosts have one.
        type: bool
        default: true
      network_operator_driver_version:
        description: That driver's version.
        type: str
        default: doca3.4.1-26.04-1.1.0.0-1
      network_operator_image_repository:
        description: Where the policy's images are.
        type: str
        default: nvcr.io/nvidia/mellanox
      network_operator_rdma_resource:
        description: The shared RDMA resource, offered under C(rdma/). Empty for none.
        type: str
        default: rdma_shared_device_a
      network_operator_policy:
        description: The NicClusterPolicy's spec, merged over the role's. A C(nodeAffinity) replaces the role's.
        type: dict
      network_operator_nodes:
        description: >-
          Nodes that must become ready, and that get the driver even without a GPU. By default those with a GPU, an
          NVIDIA NIC and no taint that keeps the operator off.
        type: list
        elements: str
