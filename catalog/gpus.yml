---
formatVersion: 1

# Labels that name the GPU model. The first is GPU Feature Discovery's; the rest serve nodes without it.
modelLabels:
  - nvidia.com/gpu.product
  - cloud.google.com/gke-accelerator
  - karpenter.k8s.aws/instance-gpu-name
  - eks.amazonaws.com/instance-gpu-name
  - k8s.amazonaws.com/accelerator

# Labels that, when "true" or "nvidia", say that a node has a GPU even before its driver works.
presenceLabels:
  - nvidia.com/gpu.present
  - feature.node.kubernetes.io/pci-10de.present
  - kubernetes.azure.com/accelerator

# Names in those labels that do not begin with the model.
aliases:
  rtx-pro-server-6000: rtx-pro-6000

# What an instance type holds, for nodes without GPU Feature Discovery. The first that fits counts. `nicGbps` serves
# where sysfs shows no RDMA port. It is the fabric's bandwidth over its NICs, from the instance reference of
# aws/karpenter-provider-aws and from Google's table of GPU machine types.
machines:
  - {instanceTypes: [p4d.*], product: NVIDIA-A100-SXM4-40GB, nicGbps: 100}
  - {instanceTypes: [p4de.*], product: NVIDIA-A100-SXM4-80GB, nicGbps: 100}
  - {instanceTypes: [p5.*], product: NVIDIA-H100-80GB-HBM3, nicGbps: 100}
  - {instanceTypes: [p5e.*], product: NVIDIA-H200, nicGbps: 100}
  - {instanceTypes: [p5en.*], product: NVIDIA-H200, nicGbps: 200}
  - {instanceTypes: [p6-b200.*], product: NVIDIA-B200, nicGbps: 400}
  - {instanceTypes: [p6-b300.*], product: NVIDIA-B300-SXM6-AC, nicGbps: 400}
  - {instanceTypes: [p6e-gb200.*], product: NVIDIA-GB200}
  - {instanceTypes: [p6e-gb300*], product: NVIDIA-GB300}
  - {instanceTypes: [g7e.*, g4-standard-*], product: NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition}
  - {instanceTypes: [g6e.*, BM.GPU.L40S*], product: NVIDIA-L40S}

  - {instanceTypes: [a2-highgpu-*, a2-megagpu-*], product: NVIDIA-A100-SXM4-40GB}
  - {instanceTypes: [a2-ultragpu-*], product: NVIDIA-A100-SXM4-80GB}
  - {instanceTypes: [a3-highgpu-*, a3-edgegpu-*], product: NVIDIA-H100-80GB-HBM3}
  - {instanceTypes: [a3-megagpu-*], product: NVIDIA-H100-80GB-HBM3, nicGbps: 200}
  - {instanceTypes: [a3-ultragpu-*], product: NVIDIA-H200, nicGbps: 400}
  - {instanceTypes: [a4-highgpu-*], product: NVIDIA-B200, nicGbps: 400}
  - {instanceTypes: [a4x-highgpu-*], product: NVIDIA-GB200, nicGbps: 400}
  - {instanceTypes: [a4x-maxgpu-*], product: NVIDIA-GB300, nicGbps: 400}

  - {instanceTypes: [Standard_ND96asr_v4, BM.GPU4.8], product: NVIDIA-A100-SXM4-40GB}
  - {instanceTypes: [Standard_ND96ams*_A100_v4, BM.GPU.A100*], product: NVIDIA-A100-SXM4-80GB}
  - {instanceTypes: [Standard_NC*_A100_v4], product: NVIDIA-A100-80GB-PCIe}
  - {instanceTypes: [Standard_ND*_H100_v5, BM.GPU.H100*], product: NVIDIA-H100-80GB-HBM3}
  - {instanceTypes: [Standard_NC*_H100_v5], product: NVIDIA-H100-NVL}
  - {instanceTypes: [Standard_ND*_H200_v5, BM.GPU.H200*], product: NVIDIA-H200}
  - {instanceTypes: [BM.GPU.B200*], product: NVIDIA-B200}
  - {instanceTypes: [Standard_ND*_GB200_v6, BM.GPU.GB200*], product: NVIDIA-GB200}
  - {instanceTypes: [Standard_ND*_GB300_v6, BM.GPU.GB300*], product: NVIDIA-GB300}
  - {instanceTypes: [Standard_ND*_MI300X_v5, BM.GPU.MI300X*], product: AMD-Instinct-MI300X}
  - {instanceTypes: [BM.GPU.MI355X*], product: AMD-Instinct-MI355X}

# Other instance types give only the architecture.
architectures:
  a10g: {instanceTypes: [g5.*]}
  a100: {instanceTypes: [Standard_N*_A100_v4]}
  gb200: {multiNodeNvlink: true}
  gb300: {multiNodeNvlink: true}
  l4: {instanceTypes: [g6.*, g2-*]}
  t4: {instanceTypes: [g4dn.*, Standard_NC*_T4_v3]}
  v100: {instanceTypes: [p3.*, p3dn.*, Standard_NC6s_v3, Standard_NC12s_v3, Standard_NC24s_v3, Standard_NC24rs_v3]}
