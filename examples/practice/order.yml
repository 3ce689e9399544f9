---
# What was bought. A run fails if the cluster has less.
certify_expect:
  nodes: 8
  gpus_per_node: 8
  fabric: ib
  nics: 8
  nic_gbps: 400
