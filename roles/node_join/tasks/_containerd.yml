---
- name: Read containerd's defaults
  ansible.builtin.command: containerd config default
  environment:
    PATH: /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  register: _node_join_containerd
  changed_when: false

- name: Make its folder
  ansible.builtin.file:
    path: /etc/containerd
    state: directory
    mode: "0755"
  when: not _node_join_host.containerd_config.exists

- name: Write its configuration
  ansible.builtin.template:
    src: containerd.toml.j2
    dest: /etc/containerd/config.toml
    mode: "0644"
    backup: true
  diff: false  # The old one can hold a registry's password.

- name: Restart containerd
  ansible.builtin.systemd_service:
    name: containerd
    state: restarted
  when: not ansible_check_mode

- name: Note that the configuration is no longer the package's
  ansible.builtin.file:
    path: /etc/readiness-gpu-new-containerd
    state: absent
