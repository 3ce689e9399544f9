---
# For provision, which makes the host cluster and the VMs before it comes to this role.
- name: Check the settings
  readiness.gpu._plan:
    role: vcluster
    early: true
  tags: always
