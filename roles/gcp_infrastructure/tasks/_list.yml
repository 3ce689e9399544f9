---
- name: List what the project has
  ansible.builtin.command: gcloud {{ item.value }} --format=json {{ _gcp_infrastructure_flags }}
  with_dict:
    clusters: container clusters list --zone={{ gcp_infrastructure_zone }}
    routers: compute routers list --regions={{ _gcp_infrastructure_plan.region }}
    rules: compute firewall-rules list
    subnets: compute networks subnets list --network={{ gcp_infrastructure_network }}
    vms: compute instances list --zones={{ gcp_infrastructure_zone }}
  loop_control:
    label: "{{ item.key }}"
  when: item.key != 'rules' or gcp_infrastructure_firewall ~ gcp_infrastructure_internal_firewall != ''
  register: _gcp_infrastructure_listed
  check_mode: false
  changed_when: false

- name: Compare that with what is wanted
  readiness.gpu._plan:
    role: gcp_infrastructure
    given: >-
      {{ dict(_gcp_infrastructure_listed.results | map(attribute='item.key')
              | zip(_gcp_infrastructure_listed.results | map(attribute='stdout', default='[]'))) }}
  register: _gcp_infrastructure_found
