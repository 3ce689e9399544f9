---
argument_specs:
  main:
    short_description: Install NVIDIA's GPU Operator, and test CUDA on every node
    description:
      - Waits until every GPU node is validated and offers its GPUs, and then runs CUDA's vector-add sample on each.
    examples: |
      - name: Install NVIDIA's GPU Operator, and test CUDA on every node
        hosts: localhost
        gather_facts: false
        roles:
          - role: readiness.gpu.gpu_operator
            gpu_operator_host_driver: true
    options:
      gpu_operator_state:
        description: Whether to install or remove it.
        type: str
        choices: [present, absent]
        default: present
      gpu_operator_timeout:
        description: How long each wait may last.
        type: str
        default: 30m
      gpu_operator_kubeconfig:
        description: >-
          Path to the GPU cluster's kubeconfig; no C(K8S_AUTH_*) variable is then read. By default the tenant of an
          earlier C(vcluster) role, then C(provision_kubeconfig), then the environment.
        type: str
      gpu_operator_context:
        description: The kubeconfig's context.
        type: str
      gpu_operator_namespace:
        description: The release's namespace.
        type: str
        default: gpu-operator
      gpu_operator_release:
        description: The release's name.
        type: str
        default: gpu-operator
      gpu_operator_chart:
        description: >-
          A chart in the repository, an C(oci://) reference, a URL, or a path that begins with C(/), C(.) or C(~).
        type: str
        default: gpu-operator
      gpu_operator_repository:
        description: The Helm repository or C(oci://) folder, for a chart given by name alone.
        type: str
        default: https://helm.ngc.nvidia.com/nvidia
      gpu_operator_version:
        description: The chart's version.
        type: str
        default: v26.7.0
      gpu_operator_values:
        description: Chart values, merged over the role's.
        type: dict
      gpu_operator_dcgm:
        description: Run the standalone DCGM engine, which the diagnostics use.
        type: bool
        default: true
      gpu_operator_host_driver:
        description: The hosts have their own NVIDIA driver.
        type: bool
        default: false
      gpu_operator_host_toolkit:
        description: The hosts have their own container toolkit, with C(nvidia) as the default runtime.
        type: bool
        default: false
      gpu_operator_driver_version:
        description: The driver to install. By default the chart's.
        type: str
      gpu_operator_rdma:
        description: >-
          How GPUDirect RDMA works. V(dmabuf) needs nothing more. V(peermem) loads C(nvidia-peermem) against the
          Network Operator's NIC driver, and V(peermem_host_mofed) against the host's.
        type: str
        choices: [dmabuf, peermem, peermem_host_mofed]
        default: dmabuf
      gpu_operator_nodes:
        description: >-
          Nodes that must become ready. By default those that C(provision) joined, or else all workers with a GPU.
        type: list
        elements: str
      gpu_operator_allow_unsupported:
        description: Only warn of a Kubernetes version, container runtime or system that this version does not support.
        type: bool
        default: false
      gpu_operator_test:
        description: Run vector-add on nodes that have not passed it with this release and driver.
        type: bool
        default: true
      gpu_operator_test_image:
        description: Its image, which must print C(Test PASSED).
        type: str
        default: nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04
      gpu_operator_test_command:
        description: A command in place of the image's own.
        type: list
        elements: str
      gpu_operator_fake:
        description: >-
          Install fake-gpu-operator instead, for development. Its nodes are marked simulated, CUDA is not tested, and
          only C(gpu_operator_values) sets its values.
        type: bool
        default: false
      gpu_operator_fake_chart:
        description: Its chart.
        type: str
        default: fake-gpu-operator
      gpu_operator_fake_repository:
        description: Its chart's repository.
        type: str
        default: oci://ghcr.io/run-ai/fake-gpu-operator
      gpu_operator_fake_version:
        description: Its chart's version.
        type: str
        default: 0.2.0
