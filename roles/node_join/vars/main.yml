---
# What the plan has for this host.
_node_join_host: "{{ _node_join_inspected.host }}"
_node_join_todo: "{{ _node_join_plan.hosts[inventory_hostname] }}"

# The same for all the hosts that are still in the play.
_node_join_hosts: >-
  {{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, ['_node_join_inspected', 'host']))) }}
_node_join_todos: "{{ _node_join_plan.hosts | dict2items | selectattr('key', 'in', ansible_play_batch) }}"
_node_join_stale: >-
  {{ _node_join_todos | selectattr('value.stale') | map(attribute='key') | map('extract', _node_join_hosts, 'name') }}
_node_join_new: >-
  {{ _node_join_todos | selectattr('value.join') | map(attribute='key') | map('extract', _node_join_hosts, 'name') }}

# What the inventory calls each host: its node's name, if that is stated, and its address.
_node_join_inventory: "{{ ansible_play_batch | map('extract', hostvars) }}"
_node_join_names: >-
  {{ dict(ansible_play_batch | zip(_node_join_inventory | map(attribute='node_join_name', default='')
                                   | zip(_node_join_inventory | map(attribute='ansible_host', default='')))) }}
