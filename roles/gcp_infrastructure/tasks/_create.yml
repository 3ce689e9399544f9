---
- name: Create the control cluster
  ansible.builtin.command: >-
    gcloud container clusters create {{ gcp_infrastructure_cluster }} {{ _gcp_infrastructure_zonal }}
    --machine-type={{ gcp_infrastructure_cluster_machine_type | quote }} --num-nodes=1 --disk-type=pd-balanced
    --disk-size=50 --release-channel=regular --enable-ip-alias --enable-shielded-nodes --enable-autorepair
    --enable-autoupgrade --no-enable-basic-auth --no-issue-client-certificate --metadata=disable-legacy-endpoints=true
    --network={{ gcp_infrastructure_network }} --subnetwork={{ gcp_infrastructure_subnet }}
    --labels={{ _gcp_infrastructure_plan.owner }} --workload-pool={{ gcp_infrastructure_project | quote }}.svc.id.goog
    {{ gcp_infrastructure_cluster_flags | map('quote') | join(' ') }}
  when: _gcp_infrastructure_found.cluster_status == ''
  changed_when: true

- name: Wait until the control cluster runs
  ansible.builtin.command: gcloud container clusters list --format=json {{ _gcp_infrastructure_zonal }}
  when: _gcp_infrastructure_found.cluster_status not in ['RUNNING', 'RECONCILING'] and not ansible_check_mode
  register: _gcp_infrastructure_clusters
  until: >-
    _gcp_infrastructure_clusters.stdout | from_json | selectattr('name', 'eq', gcp_infrastructure_cluster)
    | selectattr('status', 'in', ['RUNNING', 'RECONCILING']) | length > 0
  retries: "{{ (_gcp_infrastructure_plan.timeout / 10) | int }}"
  delay: 10
  changed_when: false

- name: Create the router
  ansible.builtin.command: >-
    gcloud compute routers create {{ gcp_infrastructure_router }} --region={{ _gcp_infrastructure_plan.region }}
    --network={{ gcp_infrastructure_network }} --description={{ _gcp_infrastructure_plan.owner }}
    {{ _gcp_infrastructure_flags }}
  when: not _gcp_infrastructure_found.has_router
  changed_when: true

- name: Create the NAT
  ansible.builtin.command: >-
    gcloud compute routers nats create {{ gcp_infrastructure_nat }} --router={{ gcp_infrastructure_router }}
    --router-region={{ _gcp_infrastructure_plan.region }} --auto-allocate-nat-external-ips --nat-all-subnet-ip-ranges
    --enable-logging --log-filter=ERRORS_ONLY {{ _gcp_infrastructure_flags }}
  when: not _gcp_infrastructure_found.has_nat
  changed_when: true

# Only the network `default` comes with a rule that lets its VMs reach each other.
- name: Create the firewall rules for SSH through IAP, and for traffic between the VMs
  ansible.builtin.command: >-
    gcloud compute firewall-rules create {{ item.name | quote }} {{ item.flags }}
    --network={{ gcp_infrastructure_network }} --description={{ _gcp_infrastructure_plan.owner }}
    {{ _gcp_infrastructure_flags }}
  loop:
    - name: "{{ gcp_infrastructure_firewall }}"
      flags: --allow=tcp:22 --source-ranges=35.235.240.0/20 --target-tags=readiness-gpu-iap
    - name: "{{ gcp_infrastructure_internal_firewall }}"
      flags: >-
        --allow=tcp,udp,icmp --source-tags={{ _gcp_infrastructure_plan.node_tag }}
        --target-tags={{ _gcp_infrastructure_plan.node_tag }}
  when: item.name in _gcp_infrastructure_found.missing_rules
  changed_when: true

- name: Tag the VMs for the rule between them
  ansible.builtin.command: >-
    gcloud compute instances add-tags {{ item }} --tags={{ _gcp_infrastructure_plan.node_tag }}
    {{ _gcp_infrastructure_zonal }}
  loop: "{{ _gcp_infrastructure_found.untagged_vms }}"
  changed_when: true

- name: Start the VMs that have stopped
  ansible.builtin.command: >-
    gcloud compute instances start {{ _gcp_infrastructure_found.stopped_vms | join(' ') }}
    {{ _gcp_infrastructure_zonal }}
  when: _gcp_infrastructure_found.stopped_vms != []
  changed_when: true

- name: Create the VMs
  ansible.builtin.command: >-
    gcloud compute instances create {{ _gcp_infrastructure_found.missing_vms | join(' ') }}
    {{ _gcp_infrastructure_zonal }} --machine-type={{ gcp_infrastructure_machine_type | quote }}
    {{ _gcp_infrastructure_spot_flags if _gcp_infrastructure_plan.spot else '' }} --maintenance-policy=TERMINATE
    --image-family={{ gcp_infrastructure_image_family | quote }}
    --image-project={{ gcp_infrastructure_image_project | quote }}
    --boot-disk-size={{ gcp_infrastructure_disk_size | quote }} --boot-disk-type=pd-balanced --boot-disk-auto-delete
    --network={{ gcp_infrastructure_network }} --subnet={{ gcp_infrastructure_subnet }} --no-address
    --metadata=enable-oslogin=TRUE,block-project-ssh-keys=TRUE --no-service-account --no-scopes
    --labels={{ _gcp_infrastructure_plan.owner }} --tags=readiness-gpu-iap,{{ _gcp_infrastructure_plan.node_tag }}
    {{ gcp_infrastructure_vm_flags | map('quote') | join(' ') }}
  vars:
    _gcp_infrastructure_spot_flags: --provisioning-model=SPOT --instance-termination-action=DELETE --no-restart-on-failure
  when: _gcp_infrastructure_found.missing_vms != []
  changed_when: true

- name: Say what a real run would do
  ansible.builtin.debug:
    msg: Would {{ item }}
  loop: "{{ _gcp_infrastructure_found.changes if ansible_check_mode else [] }}"
  changed_when: true

- name: Find what exists now
  ansible.builtin.include_tasks: _list.yml
  when: not ansible_check_mode and (_gcp_infrastructure_found.changes != [] or _gcp_infrastructure_clusters is not skipped)
