---
_handoff_policy:
  hosts: "{{ _certify_site.hosts | default([]) }}"
  limited: "{{ _certify_site.limited | default(false) }}"
  handoff_min_nodes: "{{ handoff_min_nodes }}"
  handoff_allow_simulated: "{{ handoff_allow_simulated }}"
  handoff_release: "{{ handoff_release }}"
  handoff_recertify: "{{ handoff_recertify }}"
  handoff_max_quarantine_share: "{{ handoff_max_quarantine_share }}"
  handoff_drain: "{{ handoff_drain }}"
  handoff_drain_timeout: "{{ handoff_drain_timeout }}"
  handoff_replace_tasks: "{{ handoff_replace_tasks }}"
  handoff_rounds: "{{ handoff_rounds }}"
  handoff_run: "{{ handoff_run }}"
  handoff_max_age: "{{ handoff_max_age }}"
  handoff_tenant_kubeconfig: "{{ handoff_tenant_kubeconfig }}"
  handoff_tenant_lifetime: "{{ handoff_tenant_lifetime }}"
  handoff_tenant_role: "{{ handoff_tenant_role }}"
  handoff_tenant_namespace: "{{ handoff_tenant_namespace }}"
  handoff_tenant_server: "{{ handoff_tenant_server }}"

_handoff_returned: [released, refusal, round, result, simulated, run_id, released_nodes, quarantined_nodes, held_nodes,
                    certified_until, tenant_kubeconfig, tenant_kubeconfig_expires]
