{{ include "lab.workload" (list "StatefulSet" .Release.Name list) }}
---
# The real control plane writes this once it runs.
apiVersion: v1
kind: Secret
metadata:
  name: vc-{{ .Release.Name }}
stringData:
  config: "{}"
  certificate-authority: @AUTHORITY@
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  ports: [{port: 443}]
