---
# _helm_release comes from the calling role's plan, and is none where there is nothing to do.
- name: Take no cluster from the play's module_defaults
  module_defaults:
    group/kubernetes.core.helm: {}
    group/kubernetes.core.k8s: {}
    kubernetes.core.helm: {}
    kubernetes.core.k8s: {}
  block:
    - name: Bring the release to its state
      ansible.builtin.include_tasks:
        file: "{{ 'install' if _helm_release.state == 'present' else 'remove' }}.yml"
      when: _helm_release is not none
