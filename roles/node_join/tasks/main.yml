---
- name: Decide what each host needs
  ansible.builtin.import_tasks: _plan.yml
  tags: node_join

- name: Join
  when: node_join_state == 'present'
  tags: node_join
  block:
    - name: Prepare the hosts that are to join
      ansible.builtin.include_tasks:
        file: _prepare.yml
        apply: {become: true}
      when: _node_join_todo.join

    # A host that joined into an old Node would inherit its labels, and miss the taint.
    - name: Delete the old Nodes of hosts that join again
      ansible.builtin.import_tasks: _on_cluster.yml
      vars: {_node_join_tasks: _delete_nodes.yml}

    - name: Join the hosts
      ansible.builtin.import_tasks: _with_token.yml
      vars: {_node_join_title: Join the cluster, _node_join_act: join}

    - name: Mark the nodes, and wait until they are ready
      ansible.builtin.import_tasks: _on_cluster.yml
      vars: {_node_join_tasks: _settle.yml}

    - name: Check that the host cluster does not have them
      ansible.builtin.import_tasks: _isolation.yml
      run_once: true
      when: _node_join_plan.host_cluster is not none

- name: Remove
  when: node_join_state == 'absent'
  tags: node_join
  block:
    - name: Drain the nodes
      ansible.builtin.import_tasks: _on_cluster.yml
      vars: {_node_join_tasks: _drain.yml}
      when: _node_join_plan.drain and _node_join_stale != []

    - name: Reset the hosts
      ansible.builtin.import_tasks: _with_token.yml
      vars: {_node_join_title: Reset the host, _node_join_act: reset}

    - name: Delete the Nodes
      ansible.builtin.import_tasks: _on_cluster.yml
      vars: {_node_join_tasks: _delete_nodes.yml}
