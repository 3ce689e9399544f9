{{ include "lab.workload" (list "Deployment" "nvca-operator" .Values.tolerations) }}
{{ include "lab.hook" (list "nvca-operator-pre-delete-cleanup" "pre-delete" list) }}
{{- $mode := .Values.ngcConfig.clusterSource }}
{{- $versions := dict "helm-managed" .Values.helmManaged.nvcaVersion "self-managed" .Values.selfManaged.nvcaVersion }}
---
apiVersion: v1
kind: Secret
metadata:
  name: lab-nvca
stringData:
  mode: {{ $mode }}
  key: {{ quote .Values.ngcConfig.serviceKey }}
  clusterID: {{ quote .Values.clusterID }}
  image: {{ quote .Values.image.repository }}
  version: {{ get $versions $mode | quote }}
