---
# The hosts' part of provision and teardown.
- name: Join or remove the hosts
  hosts: gpu_nodes
  gather_facts: false
  tags: node_join
  tasks:
    - name: Leave the hosts alone unless node_join is a component
      ansible.builtin.meta: end_play
      when: "'node_join' not in hostvars.localhost._provision.components"
      tags: always

    - name: Note which hosts are tried
      ansible.builtin.set_fact:
        _provision_tried: true

    - name: The hosts
      ansible.builtin.import_role:
        name: readiness.gpu.node_join
      vars:
        node_join_state: "{{ _provision_state }}"

    - name: Note which hosts are done
      ansible.builtin.set_fact:
        _provision_node: "{{ _node_join_inspected.host.name }}"

- name: Account for every host
  hosts: localhost
  connection: local
  gather_facts: false
  tags: node_join
  vars:
    _provision_hosts: "{{ groups.gpu_nodes | default([]) | map('extract', hostvars) }}"
    _provision_done: "{{ _provision_hosts | selectattr('_provision_node', 'defined') }}"
    # The quarantined hosts that did not answer, each with its node.
    _provision_down: >-
      {{ _provision_hosts | map(attribute='_node_join_quarantined.nodes', default={}) | combine | dict2items
         | selectattr('key', 'in', _provision_unanswered) | items2dict }}
    _provision_unanswered: >-
      {{ _provision_hosts | selectattr('_node_join_inspected.unreachable', 'defined') | map(attribute='inventory_hostname') }}
  tasks:
    - name: Stop unless every host is done
      ansible.builtin.fail:
        msg: >-
          {{ _provision_failed | join(', ') }} could not be reached, or failed; the errors are above. The other hosts
          are done. Put that right and run this again, or leave those out with --limit.
      vars:
        _provision_failed: >-
          {{ _provision_hosts | selectattr('_provision_tried', 'defined') | rejectattr('_provision_node', 'defined')
             | map(attribute='inventory_hostname') | reject('in', _provision_down) }}
      when: _provision_failed != []

    - name: Note the nodes on which the stack must become ready
      ansible.builtin.set_fact:
        _provision_nodes: "{{ (_provision_done | map(attribute='_provision_node')) + (_provision_down.values() | list) }}"
