---
# The flags that gcloud's commands share.
_gcp_infrastructure_flags: --project={{ _gcp_infrastructure_plan.project | quote }} --quiet
_gcp_infrastructure_zonal: --zone={{ gcp_infrastructure_zone }} {{ _gcp_infrastructure_flags }}
