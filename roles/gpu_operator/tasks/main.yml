---
- name: Check the settings and the cluster
  ansible.builtin.import_tasks: _check.yml

- name: Work on that cluster and no other
  environment: "{{ _gpu_operator_plan.environment }}"
  module_defaults: {group/kubernetes.core.k8s: {}, kubernetes.core.k8s: {}}
  vars:
    ansible_python_interpreter: "{{ _gpu_operator_plan.python }}"
  tags: gpu_operator
  block:
    - name: Install or remove the operator
      ansible.builtin.include_tasks:
        file: "{{ '_install' if gpu_operator_state == 'present' else '_remove' }}.yml"

    - name: Wait until every GPU node is ready
      readiness.gpu._wait:
        for: gpu_operator
        with:
          namespace: "{{ _gpu_operator_plan.namespace }}"
          expected: "{{ _gpu_operator_plan.nodes }}"
          fake: "{{ _gpu_operator_plan.fake }}"
        seconds: "{{ _gpu_operator_plan.timeout }}"
      when: gpu_operator_state == 'present'
      tags: wait

    - name: Run CUDA's vector-add on every node
      ansible.builtin.include_tasks:
        file: _vector_add.yml
        apply: {tags: test}
      when: gpu_operator_state == 'present' and _gpu_operator_plan.test and not _gpu_operator_plan.fake
      tags: test
