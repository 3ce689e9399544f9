---
faults:
- gpu-0003:crash-once
options:
  definition:
    apiVersion: nvcre.nvidia.com/v1alpha1
    kind: Workflow
    metadata:
      name: pairs
    spec:
      orchestration:
        topology:
          topologyKey: topology.kubernetes.io/rack
        execution:
          timeoutPerJob: 10m
          retryFailedGroups: 1
        target:
          nodeNames:
          - gpu-0000
          - gpu-0001
          - gpu-0002
          - gpu-0003
      validation:
        performance:
          enabled: true
          thresholds:
            thresholds:
              busBandwidthGBps: value >= 0.01
      jobTemplate:
        spec:
          bandwidthMeasurement:
            logProfileRef: nccl-bandwidth
          workload:
            trainJob:
              runtimeRef:
                kind: TrainingRuntime
                name: mpi
              trainer:
                numNodes: 2
                command:
                - /usr/local/mpi/bin/mpirun
                - --allow-run-as-root
                - --bind-to
                - none
                - -x
                - NCCL_DEBUG=INFO
                args:
                - /usr/local/bin/all_reduce_perf_mpi
                - -b
                - '8'
                - -e
                - 8M
                - -f
                - '2'
                env:
                - name: HF_TOKEN
                  value: made-up-token-of-the-user
      dependencies:
      - apiVersion: trainer.kubeflow.org/v1alpha1
        kind: TrainingRuntime
        metadata:
          name: mpi
        spec:
          mlPolicy:
            mpi:
              sshAuthMountPath: /tmp/mpi-ssh-raw
          template:
            spec:
              replicatedJobs:
              - name: node
                template:
                  spec:
                    template:
                      spec:
                        containers:
                        - name: node
                          image: nvcr.io/nvidia/pytorch:26.01-py3
                          command:
                          - /usr/sbin/sshd
                          - -De
                          readinessProbe:
                            tcpSocket:
                              port: 22
                          volumeMounts:
                          - name: mpi-ssh-auth
                            mountPath: /tmp/mpi-ssh-raw
              - name: launcher
                template:
                  spec:
                    template:
                      spec:
                        containers:
                        - name: node
                          image: nvcr.io/nvidia/pytorch:26.01-py3
      - apiVersion: v1
        kind: Secret
        metadata:
          name: login
        stringData:
          password: made-up-password
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings
        data:
          mode: pairs
