---
- name: Delete the VMs, the firewall rules, the router with its NAT, and the control cluster
  ansible.builtin.command: >-
    gcloud {{ item.command }} {{ _gcp_infrastructure_found.to_delete[item.kind] | map('quote') | join(' ') }}
    {{ _gcp_infrastructure_flags }}
  loop:
    - {kind: VM, command: "compute instances delete --zone={{ gcp_infrastructure_zone }}"}
    - {kind: firewall rule, command: compute firewall-rules delete}
    - {kind: router, command: "compute routers delete --region={{ _gcp_infrastructure_plan.region }}"}
    - {kind: GKE cluster, command: "container clusters delete --zone={{ gcp_infrastructure_zone }}"}
  when: _gcp_infrastructure_found.to_delete[item.kind] != []
  changed_when: true

- name: Say what a real run would delete
  ansible.builtin.debug:
    msg: Would delete {{ item }}
  loop: "{{ _gcp_infrastructure_found.to_delete.values() | flatten if ansible_check_mode else [] }}"
  changed_when: true

- name: Delete the control cluster's kubeconfig
  ansible.builtin.file:
    path: "{{ _gcp_infrastructure_plan.kubeconfig }}"
    state: absent
