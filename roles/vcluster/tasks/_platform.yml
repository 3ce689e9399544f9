---
# With Helm, because `vcluster platform start` prints the password and passes it as an argument.
- name: Install the Platform's release
  ansible.builtin.import_role:
    name: readiness.gpu._helm
  vars:
    _helm_release: "{{ _vcluster_plan.platform }}"

- name: Wait until the Platform runs and has an address
  readiness.gpu._wait:
    for: platform
    with:
      namespace: "{{ _vcluster_plan.platform.namespace }}"
      release: "{{ _vcluster_plan.platform.name }}"
      stated: "{{ vcluster_platform_url }}"
    seconds: "{{ _vcluster_plan.timeout }}"
