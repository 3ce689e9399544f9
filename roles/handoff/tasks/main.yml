---
- name: Start at the first round
  ansible.builtin.set_fact:
    _handoff_last: {round: 0}

- name: Certify, quarantine and replace, until a round settles it
  ansible.builtin.include_tasks: _round.yml

- name: Release
  ansible.builtin.import_tasks: _release.yml
  when: not ansible_check_mode
