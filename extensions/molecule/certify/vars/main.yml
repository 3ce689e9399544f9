---
scenario_roles: [certify]
scenario_traces: "{{ lookup('pipe', 'kubectl get configmaps -A -l readiness.gpu/run=molecule-certify -o name').split() }}"
certify_name: molecule-certify
certify_output_dir: "{{ lookup('env', 'LAB_OUTPUT') }}"
certify_categories: preflight/inventory
