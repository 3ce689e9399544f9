---
# An empty value is unset. meta/argument_specs.yml says what each one means.
handoff_min_nodes: ""
handoff_allow_simulated: false
handoff_release: true
handoff_recertify: false

handoff_max_quarantine_share: 0.25
handoff_drain: false
handoff_drain_timeout: 10m
handoff_replace_tasks: ""
handoff_rounds: 3

handoff_run: ""
handoff_max_age: 24h

handoff_tenant_kubeconfig: ""
handoff_tenant_lifetime: 24h
handoff_tenant_namespace: ""
handoff_tenant_role: ""
handoff_tenant_server: ""
