---
- name: Find the nodes that have not passed with this release and driver
  readiness.gpu._find:
    what: untested_nodes
    with:
      namespace: "{{ _gpu_operator_plan.namespace }}"
      release: "{{ _gpu_operator_plan.release }}"
      expected: "{{ _gpu_operator_plan.nodes }}"
  register: _gpu_operator_untested

- name: Test them
  when: _gpu_operator_untested.nodes != []
  block:
    - name: Delete the pods of an interrupted test
      kubernetes.core.k8s: &test_pods
        state: absent
        kind: Pod
        namespace: "{{ _gpu_operator_plan.namespace }}"
        label_selectors: [readiness.gpu/vector-add]
      when: _gpu_operator_untested.has_old_pods

    - name: Start a pod on each node
      kubernetes.core.k8s:
        template: vector-add.yml.j2

    - name: Wait until the pods have ended
      readiness.gpu._wait:
        for: vector_add
        with:
          namespace: "{{ _gpu_operator_plan.namespace }}"
          attempt: "{{ _gpu_operator_untested.attempt }}"
        seconds: "{{ _gpu_operator_plan.timeout }}"

    - name: Judge the nodes
      when: not ansible_check_mode
      block:
        - name: Read the pods' logs
          readiness.gpu._find:
            what: vector_add_results
            with:
              namespace: "{{ _gpu_operator_plan.namespace }}"
              attempt: "{{ _gpu_operator_untested.attempt }}"
              nodes: "{{ _gpu_operator_untested.nodes }}"
          register: _gpu_operator_tested

        - name: Record the nodes that passed
          kubernetes.core.k8s:
            kind: ConfigMap
            name: readiness-gpu-vector-add
            namespace: "{{ _gpu_operator_plan.namespace }}"
            definition:
              data: "{{ _gpu_operator_tested.passed }}"
          when: _gpu_operator_tested.passed != {}

        - name: Stop if a node failed
          ansible.builtin.fail:
            msg: "CUDA's vector-add failed:\n{{ _gpu_operator_tested.failures }}"
          when: _gpu_operator_tested.failures != ''
  always:
    - name: Delete the pods
      kubernetes.core.k8s: *test_pods
