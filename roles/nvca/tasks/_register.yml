---
- name: Register the cluster with NVCF
  ansible.builtin.command: >-
    nvcf-cli cluster register --name={{ nvca_cluster_name | quote }} --nca-id={{ nvca_nca_id | quote }}
    --icms-url={{ nvca_icms_url | quote }} {{ '--region=' ~ nvca_region | quote if nvca_region else '' }}
    --kubeconfig={{ nvca_result.environment.KUBECONFIG | quote }} --ignore-existing
  environment: "{{ nvca_result.environment }}"
  vars:
    ansible_python_interpreter: "{{ nvca_result.python }}"
  register: _nvca_registered
  changed_when: true

- name: Put the cluster's IDs into the chart's values
  readiness.gpu._plan:
    role: nvca
    given:
      registration: "{{ _nvca_registered.stdout }}"
  register: nvca_result
