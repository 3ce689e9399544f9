---
scenario_roles: [handoff]
scenario_traces: "{{ lookup('pipe', 'kubectl get nodes -l readiness.gpu/certified -o name').split() }}"
certify_output_dir: "{{ lookup('env', 'LAB_OUTPUT') }}"
certify_categories: communication/nccl-all-reduce
handoff_allow_simulated: true
