---
# An empty value is unset. meta/argument_specs.yml says what each one means.
gpu_operator_state: present
gpu_operator_timeout: 30m
gpu_operator_kubeconfig: ""
gpu_operator_context: ""

gpu_operator_namespace: gpu-operator
gpu_operator_release: gpu-operator
gpu_operator_chart: gpu-operator
gpu_operator_repository: https://helm.ngc.nvidia.com/nvidia
gpu_operator_version: v26.7.0
gpu_operator_values: {}

gpu_operator_dcgm: true
gpu_operator_host_driver: false
gpu_operator_host_toolkit: false
gpu_operator_driver_version: ""
gpu_operator_rdma: dmabuf
gpu_operator_nodes: []
gpu_operator_allow_unsupported: false

gpu_operator_test: true
gpu_operator_test_image: nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04
gpu_operator_test_command: []

gpu_operator_fake: false
gpu_operator_fake_chart: fake-gpu-operator
gpu_operator_fake_repository: oci://ghcr.io/run-ai/fake-gpu-operator
gpu_operator_fake_version: 0.2.0
