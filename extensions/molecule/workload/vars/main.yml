---
scenario_roles: [workload]
scenario_traces: "{{ lookup('pipe', 'kubectl get configmaps -A -l readiness.gpu/run=molecule-workload -o name').split() }}"
workload_name: molecule-workload
workload_output_dir: "{{ lookup('env', 'LAB_OUTPUT') }}"
workload_image: registry.example/own:1
workload_command: echo done
workload_num_nodes: 4
