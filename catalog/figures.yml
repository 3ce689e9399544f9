---
formatVersion: 1

# What healthy hardware gives NCCL, in GB/s of bus bandwidth. docs/limits.md has the method.

# `nvlink` is the ceiling in one direction (stas00/ml-engineering, network/README.md). `nicCap` is what one GPU's PCIe
# link lets through: NCCL attains 24 on generation 4 and 46-49 on generation 5 (nccl-tests#119, #267, #290).
# Other GPUs are rated by the links that the inventory reads.
boards:
  A100 SXM: {products: ["*a100-sxm*"], gpus: 8, nvlink: 300, nicCap: 24}
  H100 SXM: {products: ["*h100-80gb-hbm3", "*h100-sxm*"], gpus: 8, nvlink: 450, nicCap: 46}
  H200 SXM: {products: ["*-h200", "*h200-sxm*"], gpus: 8, nvlink: 450, nicCap: 46}
  B200: {products: ["*-b200"], gpus: 8, nvlink: 900, nicCap: 46}
  GB200: {products: ["*-gb200"], gpus: 4, nvlink: 900, nicCap: 46}
  GB300: {products: ["*-gb300"], gpus: 4, nvlink: 900, nicCap: 92}
  # For AMD, `nvlink` is the sum of a GPU's seven XGMI links, from the same page. An all-reduce attains 313 of 448 on
  # MI300X (ml-engineering), and 407 of 535.5 in a public run of rccl-tests on MI355X. MI325X has the links of the
  # first, and MI350X those of the second.
  MI300X: {products: ["*-mi300x*"], gpus: 8, link: XGMI, nvlink: 448, ringShare: 0.7, nicCap: 46}
  MI325X: {products: ["*-mi325x*"], gpus: 8, link: XGMI, nvlink: 448, ringShare: 0.7, nicCap: 46}
  MI350X: {products: ["*-mi350x*"], gpus: 8, link: XGMI, nvlink: 535.5, nicCap: 46}
  MI355X: {products: ["*-mi355x*"], gpus: 8, link: XGMI, nvlink: 535.5, nicCap: 46}
  # Its dies are no full mesh, so only one link is counted on.
  MI250X:
    {products: ["*-mi250*"], gpus: 8, link: XGMI, nvlink: 50, nicCap: 24, doubt: the catalog has no run of an MI250X}

# The lowest share among published rings: A100 233 of 300 (nccl-tests#175), H200 361 of 450 and B200 682 of 900
# (ml-engineering). Reduction in the switch does better, and is not counted on.
nvlinkShare: 0.76
# 46 of a 400 Gb/s port's 50 (nccl-tests#267).
nicShare: 0.92
# Of a GPU's PCIe link, to a NIC: 24 of 31.5 and 46 of 63.
pcieNicShare: 0.73
# Of a GPU's PCIe link, in a ring without NVLink. Data crosses the host's memory, and servers differ. Our own choice.
pcieRingShare: 0.5
# GB/s that NCCL's few sockets are counted on to carry, however fast the Ethernet is. Our own choice.
tcpCap: 2
tcpStepMicroseconds: 100
# Of the arithmetic bound (nccl-tests#130). No trustworthy measurement is published, so this is a cautious guess.
alltoallShare: 0.75
# For each step of a ring. It fits four B200 nodes, which give 64 at 16 MiB and 362 at 1 GiB (ml-engineering).
stepMicroseconds: 7
# Below the first, NCCL's choice of algorithm matters more than the hardware. Below the second, a job times latency.
smallestMessage: 1G
smallestRatedMessage: 16M
# A job passes at this share of its figure.
passShare: 0.8

# With any of these variables set by the user or by an entry, missing the figure fails no job.
voidedBy:
  - NCCL_ALGO
  - NCCL_PROTO
  - NCCL_P2P_*
  - NCCL_SHM_DISABLE
  - NCCL_MAX_*
  - NCCL_BUFFSIZE
  - NCCL_NET_GDR_*
  - NCCL_TESTS_SPLIT*
