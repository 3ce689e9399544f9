---
- name: Verify gcp_infrastructure
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read what the role left
      ansible.builtin.set_fact:
        cloud: "{{ scenario_state.gcp }}"
        nodes: "{{ lookup('pipe', 'kubectl get nodes --kubeconfig ~/.kube/gpu-control.yaml -o json') | from_json }}"

    - name: Check it
      ansible.builtin.assert:
        that:
          - cloud.instances | sort == ['a100-1', 'a100-2']
          - vm['provisioning-model'] == 'SPOT' and 'no-address' in vm and 'no-service-account' in vm
          - cloud.routers['gpu-control-router'].nats | map(attribute='name') == ['gpu-control-nat']
          - cloud.clusters['gpu-control'].flags['workload-pool'] == 'lab-project.svc.id.goog'
          - nodes['items'] | length > 0
          - between['source-tags'] == between['target-tags'] and between['target-tags'] in vm.tags.split(',')
      vars:
        vm: "{{ cloud.instances['a100-2'].flags }}"
        between: "{{ cloud['firewall-rules']['gpu-control-internal'].flags }}"

- name: Verify vcluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read what the role left
      ansible.builtin.set_fact:
        sent: "{{ lookup('pipe', 'helm get values gpu-readiness -n tenant-gpu-readiness -o json') | from_json }}"
        nodes: "{{ lookup('pipe', 'kubectl get nodes --kubeconfig ~/.kube/gpu-readiness.yaml -o json') | from_json }}"
        dns: >-
          {{ lookup('pipe', 'kubectl get deploy coredns -n kube-system --kubeconfig ~/.kube/gpu-readiness.yaml -o json') | from_json }}

    - name: Check it
      ansible.builtin.assert:
        that:
          - scenario_state.instances['research/gpu-readiness'].spec.template.forwardToken
          - sent.privateNodes.enabled and sent.privateNodes.vpn.enabled
          - sent.controlPlane.distro.k8s.image.tag == 'v1.35.0'
          - sent.privateNodes.joinNode.nodeRegistration.taints[0].key == 'readiness.gpu/uncertified'
          - nodes['items'] == []  # the host has two
          - dns.spec.template.spec.tolerations[0].key == 'readiness.gpu/uncertified'

- name: Verify nvca
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read what the role left
      ansible.builtin.set_fact:
        backends: "{{ lookup('pipe', 'kubectl get nvcfbackends -n nvca-operator -o json') | from_json }}"
        agent: "{{ lookup('pipe', 'kubectl get deployment nvca -n nvca-system -o json') | from_json }}"

    - name: Check it
      ansible.builtin.assert:
        that:
          - backends['items'] | map(attribute='status.agentStatus') == ['healthy']
          - agent.status.availableReplicas == 1
