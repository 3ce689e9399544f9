---
formatVersion: 1

# CEL over `node`; true means unhealthy. `cordoned` is how the run found the node, and `gpus` is the most
# nvidia.com/gpu that a job takes there: 0 where GPUs come by DRA claim, since the Node object does not list those.
# A rule must hold for `after`, which outlasts a blip and gives a fault of the whole cluster time to show on every node.
rules:
  - says: became NotReady
    expression: node.status.conditions.exists(c, c.type == 'Ready' && c.status != 'True')
  - says: lost a GPU
    expression: >-
      'nvidia.com/gpu' in node.status.allocatable && node.status.allocatable['nvidia.com/gpu'] != '0' &&
      (int(node.status.allocatable['nvidia.com/gpu']) < gpus ||
      int(node.status.allocatable['nvidia.com/gpu']) < int(node.status.capacity['nvidia.com/gpu']))
  # A restart of the kubelet or the device plugin looks the same for a while.
  - says: lost all its GPUs
    expression: >-
      gpus > 0 && (!('nvidia.com/gpu' in node.status.allocatable) || node.status.allocatable['nvidia.com/gpu'] == '0')
    after: 90s
  # Health monitors cordon a node that fails under load. On an idle node, a cordon is as likely to be maintenance.
  - says: was cordoned
    expression: node.spec.unschedulable && !cordoned
    onlyUnderLoad: true
  # A departure outranks the rules above, also after they have fired. A deleted node counts as one.
  - says: was preempted or shut down
    departure: true
    expression: >-
      node.spec.taints.exists(t, t.key in ['cloud.google.com/impending-node-termination',
      'node.cloudprovider.kubernetes.io/shutdown', 'aws-node-termination-handler/spot-itn',
      'ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted']) ||
      node.status.conditions.exists(c, c.type == 'Ready' && has(c.message) && c.message.contains('is shutting down'))
  # A cloud may take a spot machine back without a sign, and it then looks dead.
  - says: was probably preempted
    departure: true
    expression: >-
      node.status.conditions.exists(c, c.type == 'Ready' && c.status == 'Unknown') &&
      [['cloud.google.com/gke-spot', 'true'], ['cloud.google.com/gke-preemptible', 'true'],
      ['eks.amazonaws.com/capacityType', 'SPOT'], ['karpenter.sh/capacity-type', 'spot'],
      ['kubernetes.azure.com/scalesetpriority', 'spot']].exists(label,
      label[0] in node.metadata.labels && node.metadata.labels[label[0]] == label[1])
