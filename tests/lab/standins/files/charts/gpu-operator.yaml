{{ include "lab.workload" (list "Deployment" "gpu-operator" .Values.operator.tolerations) }}
{{- $nfd := index .Values "node-feature-discovery" }}
{{ include "lab.workload" (list "Deployment" "nfd-master" $nfd.master.tolerations) }}
{{ include "lab.workload" (list "Deployment" "nfd-gc" $nfd.gc.tolerations) }}
{{ include "lab.workload" (list "DaemonSet" "nfd-worker" $nfd.worker.tolerations) }}
{{ include "lab.hook" (list "gpu-operator-cleanup-gpucluster" "pre-delete" .Values.operator.tolerations) }}
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  operator: {}
  daemonsets: {tolerations: {{ toJson .Values.daemonsets.tolerations }}}
  driver: {{ pick .Values.driver "enabled" "rdma" "version" | toJson }}
  {{- range list "toolkit" "devicePlugin" "dcgm" "dcgmExporter" "gfd" "nodeStatusExporter" }}
  {{ . }}: {enabled: {{ (index $.Values .).enabled }}}
  {{- end }}
