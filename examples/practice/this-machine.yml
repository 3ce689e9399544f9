---
# This machine as a cluster of one host with a pretend GPU, for trying out a check of your own.
all:
  vars:
    certify_scheduler: ssh
gpu_nodes:
  hosts:
    this-machine:
      ansible_connection: local
      readiness_simulated_gpus: 1
