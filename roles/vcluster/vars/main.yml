---
# The flags that every vcluster command takes.
_vcluster_flags: --namespace={{ _vcluster_plan.namespace }} --config={{ _vcluster_plan.config | quote }}
