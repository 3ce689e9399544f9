---
formatVersion: 1

# What each variant of GPU should do. The first whose pattern is found in the product's name counts.
#   tflops   dense BF16 peak          memory  peak of the GPU's memory, GB/s
#   nvlinks  links of a sound GPU     bridged they come with an optional bridge, so none is right too
#   nvlinkSpeed  GB/s of each link, in one direction
#   lanes    of PCIe, where the board leaves no choice
#   matmulShare  of the peak, which a sound GPU sustains. It is two thirds of the best published product, so that a
#                GPU at half its healthy speed fails. Those are, in TFLOP/s: A100 SXM 271, A100 PCIe 253, H100 and H200
#                SXM 795, GH200 829, B200 1745, B300 1769, GB200 1822 and GB300 1850.
#   hpl      TFLOP/s of each GPU in NVIDIA's HPL. Published runs give 17.0 on one A100, 42.1 on 8 GH200 and 46.4 on
#            2 H200, and H100 SXM has the same FP64 peak as those two. For B200 and GB200 no run was found, so they have
#            three quarters of their FP64 peaks of 37 and 40.
# Peaks and products: stas00/ml-engineering, compute/accelerator/README.md, and for GB300,
# Azure/ai-infrastructure-on-azure. Links: ml-engineering's network/README.md, and for H100 PCIe,
# Azure/azurehpc-health-checks#162. A GPU without `tflops` needs certify_expect.gpu_tflops.
cards:
  A100 SXM 40 GB:
    {pattern: A100.SXM4.40GB, tflops: 312, matmulShare: 0.58, memory: 1600,
     nvlinks: 12, nvlinkSpeed: 25, lanes: 16, hpl: 17}
  A100 SXM 80 GB:
    {pattern: A100.SXM4.80GB, tflops: 312, matmulShare: 0.58, memory: 2000,
     nvlinks: 12, nvlinkSpeed: 25, lanes: 16, hpl: 17}
  A100 PCIe: {pattern: '(?i)A100.*PCIe', tflops: 312, matmulShare: 0.54, nvlinks: 12, nvlinkSpeed: 25, bridged: true}
  H100 SXM:
    {pattern: 'H100.(80GB.HBM3|SXM)', tflops: 989, matmulShare: 0.54, memory: 3350,
     nvlinks: 18, nvlinkSpeed: 25, lanes: 16, hpl: 42}
  H200 SXM:
    {pattern: '\bH200(?!.NVL)', tflops: 989, matmulShare: 0.54, memory: 4800,
     nvlinks: 18, nvlinkSpeed: 25, lanes: 16, hpl: 42}
  GH200: {pattern: '\bGH200', tflops: 989, matmulShare: 0.56, hpl: 42}
  B200:
    {pattern: '\bB200', tflops: 2250, matmulShare: 0.52, memory: 8000, nvlinks: 18, nvlinkSpeed: 50, lanes: 16, hpl: 28}
  B300: {pattern: '\bB300', tflops: 2250, matmulShare: 0.52, nvlinks: 18, nvlinkSpeed: 50}
  GB200: {pattern: '\bGB200', tflops: 2500, matmulShare: 0.49, memory: 8000, nvlinks: 18, nvlinkSpeed: 50, hpl: 30}
  GB300: {pattern: '\bGB300', tflops: 2500, matmulShare: 0.49, nvlinks: 18, nvlinkSpeed: 50}
  # No product is published for these. They get half the power of a GPU on a board, and have the general share.
  H100 PCIe: {pattern: H100.PCIe, tflops: 756, memory: 2000, nvlinks: 12, nvlinkSpeed: 25, bridged: true}
  L40S: {pattern: '\bL40S', tflops: 362, memory: 860}
  H100 NVL: {pattern: H100.NVL, memory: 3900, nvlinkSpeed: 25, bridged: true}
  H200 NVL: {pattern: H200.NVL, nvlinkSpeed: 25, bridged: true}
  # AMD Instinct. `deviceIds` are PCI IDs, from ROCm/gpu-operator's NFD rule, with those of virtual functions.
  # `xgmiLinks` join a GPU to each other one of its board, at `xgmiSpeed` GB/s in one direction. With `partitions` it
  # can be split. Peaks, links and best products (MI300X 668, MI325X 785, MI355X 1565) are from ml-engineering too.
  # No copy by PyTorch is published, so `memoryShare` is our own choice: a GPU at half its speed cannot reach it.
  MI300X:
    {pattern: MI300X, deviceIds: ["74a1", "74a9", "74b5", "74bd"], tflops: 1307, matmulShare: 0.34, memory: 5300,
     memoryShare: 0.5, xgmiLinks: 7, xgmiSpeed: 64, lanes: 16, partitions: true}
  MI325X:
    {pattern: MI325X, deviceIds: ["74a5"], tflops: 1307, matmulShare: 0.4, memory: 6000,
     memoryShare: 0.5, xgmiLinks: 7, xgmiSpeed: 64, lanes: 16, partitions: true}
  MI350X:
    {pattern: MI350X, deviceIds: ["75a0"], memory: 8000,
     memoryShare: 0.5, xgmiLinks: 7, xgmiSpeed: 76.5, lanes: 16, partitions: true}
  MI355X:
    {pattern: MI355X, deviceIds: ["75a3"], tflops: 2500, matmulShare: 0.42, memory: 8000,
     memoryShare: 0.5, xgmiLinks: 7, xgmiSpeed: 76.5, lanes: 16, partitions: true}
  # Each of its two dies is a GPU. MI250 and MI250X share an ID, so these are half of the slower one's 362 and 3280.
  MI250X: {pattern: MI250, deviceIds: ["7408", "740c"], tflops: 181, memory: 1640, memoryShare: 0.5}
  # They leave the factory with ECC off.
  Workstation cards: {pattern: '^(?!.*Server).*(RTX|GeForce|Quadro|TITAN)', eccOptional: true, bridged: true}

# GB/s of 16 lanes in one direction, by generation.
pcie: {3: 15.75, 4: 31.5, 5: 63, 6: 121}

# A share catches a fleet that is slow throughout: each lies above half of the best healthy figure, and below the
# worst. A gap to the peers catches the single GPU, and is our own choice.
limits:
  peerGap: 0.15  # on a lone machine; a run has certify_tolerance, which may also widen the other gaps
  matmulShare: 0.44  # above half of the best share that any card has shown, the A100's 0.87
  matmulDecay: 0.15
  memoryShare: 0.6  # an H200 copies at 0.87 of its peak
  hostShare: 0.5  # Azure/azurehpc-health-checks passes 0.67 of the link on A100 and 0.76 on H100; an H200 gave 0.66
  hostGap: 0.35  # half the lanes, or the generation before, costs 0.5
  stepGapOnCpus: 0.6  # which other work shares
  lossShare: 0.8  # of an untrained model's
  copyShare: 0.6  # of the NVLinks between two GPUs; Azure/azurehpc-health-checks passes 0.78 on A100 and 0.74 on H100
  xgmiShare: 0.53  # of the link between two GPUs; ROCm/cvs passes 33.9 of an MI300X's 64
  railGap: 0.25
  railShare: 0.65  # of the port's rate, or of what the GPU's PCIe link carries; NCCL gets 0.92 (nccl-tests#267)
  storageGap: 0.4  # between two clients, each with the file system to itself; other users may share it
  hplShare: 0.67
  sramErrors: 4  # uncorrectable, in a GPU's life; stas00/ml-engineering, compute/accelerator/nvidia/debug.md
  remappedRows: 10  # for correctable errors; SuperBench (arXiv 2402.06194) found most nodes above it slow
