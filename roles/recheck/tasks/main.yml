---
- name: Check some idle nodes, and renew or quarantine them
  ansible.builtin.include_role:
    name: readiness.gpu.certify
    tasks_from: _round
  vars:
    _certify_handoff:
      step: recheck
      recheck_max_share: "{{ recheck_max_share }}"
      recheck_min_age: "{{ recheck_min_age }}"
      recheck_max_quarantine_share: "{{ recheck_max_quarantine_share }}"
      recheck_allow_simulated: "{{ recheck_allow_simulated }}"

- name: Note the outcome
  ansible.builtin.set_fact:
    recheck_result: "{{ certify_result | dict2items | selectattr('key', 'in', _recheck_returned) | items2dict }}"
  vars:
    _recheck_returned: [trouble, result, simulated, run_id, checked_nodes, renewed_nodes, quarantined_nodes,
                        revoked_nodes, yielded_nodes]

- name: Leave it as the job's artifact
  ansible.builtin.set_stats:
    aggregate: false
    data:
      readiness_gpu_recheck: "{{ recheck_result }}"

- name: Fail if something needs a person
  ansible.builtin.fail:
    msg: "Recheck{{ ' (simulated)' if recheck_result.simulated else '' }}: {{ recheck_result.trouble }}"
  when: recheck_result.trouble | length > 0
