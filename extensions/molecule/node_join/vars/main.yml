---
scenario_roles: [node_join]
scenario_traces: "{{ lookup('pipe', 'kubectl get nodes -o name').split() }}"
scenario_hosts: gpu_nodes
node_join_uncertified: true
node_join_labels: {example.com/rack: r1}
