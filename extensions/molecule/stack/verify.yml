---
- name: Verify prometheus_crds
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read what the role left
      ansible.builtin.set_fact:
        monitors: "{{ lookup('pipe', 'kubectl get servicemonitors -A -o json') | from_json }}"
        releases: "{{ lookup('pipe', 'helm list -n monitoring -o json') | from_json }}"

    - name: Check it
      ansible.builtin.assert:
        that:
          - monitors['items'] == []
          - releases | map(attribute='chart') == ['prometheus-operator-crds-31.0.1']

- name: Verify gpu_operator
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read what the role left
      ansible.builtin.set_fact:
        policy: "{{ lookup('pipe', 'kubectl get clusterpolicy cluster-policy -o json') | from_json }}"
        pods: "{{ lookup('pipe', 'kubectl get pods -n gpu-operator -o json') | from_json }}"
        home: "{{ lookup('pipe', 'kubectl get namespace gpu-operator -o json') | from_json }}"
        tested: >-
          {{ lookup('pipe', 'kubectl get configmap readiness-gpu-vector-add -n gpu-operator -o json') | from_json }}

    - name: Check it
      ansible.builtin.assert:
        that:
          - policy.status.state == 'ready'
          - policy.spec.dcgm.enabled and policy.spec.driver.rdma.enabled
          - policy.spec.daemonsets.tolerations[0].key == 'example.com/pool'
          - pods['items'] | map(attribute='status.phase') | unique == ['Running']
          - pods['items'] | selectattr('metadata.labels.app', 'eq', 'nvidia-dcgm') | length == 2
          - home.metadata.labels['pod-security.kubernetes.io/enforce'] == 'privileged'
          - tested.data | sort == ['gpu-0000', 'gpu-0001']

- name: Verify network_operator
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read what the role left
      ansible.builtin.set_fact:
        policy: "{{ lookup('pipe', 'kubectl get nicclusterpolicy nic-cluster-policy -o json') | from_json }}"
        node: "{{ lookup('pipe', 'kubectl get node gpu-0001 -o json') | from_json }}"

    - name: Check it
      ansible.builtin.assert:
        that:
          - policy.status.state == 'ready'
          - policy.spec.ofedDriver.image == 'doca-driver'
          - node.status.allocatable['rdma/fabric'] == '63'

- name: Verify dra_driver
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read what the role left
      ansible.builtin.set_fact:
        sent: "{{ lookup('pipe', 'helm get values dra-driver-nvidia-gpu -n dra-driver-nvidia-gpu -o json') | from_json }}"
        slices: "{{ lookup('pipe', 'kubectl get resourceslices -o json') | from_json }}"
        pods: "{{ lookup('pipe', 'kubectl get pods -n dra-driver-nvidia-gpu -o json') | from_json }}"

    - name: Check it
      ansible.builtin.assert:
        that:
          - pods['items'] | map(attribute='status.phase') | unique == ['Running']
          - sent.nvidiaDriverRoot == '/run/nvidia/driver'
          - slices['items'] | map(attribute='spec.nodeName') | sort == ['gpu-0000', 'gpu-0001']
          - slices['items'] | map(attribute='spec.driver') | unique == ['compute-domain.nvidia.com']

- name: Verify trainer
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read what the role left
      ansible.builtin.set_fact:
        pods: "{{ lookup('pipe', 'kubectl get pods -n kubeflow-system -o json') | from_json }}"
        webhooks: "{{ lookup('pipe', 'kubectl get validatingwebhookconfigurations -o json') | from_json }}"

    - name: Check it
      ansible.builtin.assert:
        that:
          - pods['items'] | map(attribute='status.phase') | unique == ['Running']
          - pods['items'] | map(attribute='metadata.labels.app') | select('search', 'jobset|trainer') | length == 2
          - webhooks['items'] | length == 1
