{{/* As in the real chart, no name depends on the release. */}}
{{ include "lab.workload" (list "Deployment" "loft" list) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: loft-user-secret-admin
stringData:
  {{- /* The real chart takes a password that begins with $ for the name of a variable, and none is set. */}}
  password: {{ ternary "" .Values.admin.password (hasPrefix "$" .Values.admin.password) | sha256sum | quote }}
---
# The real Platform writes this once it has its loft.host name.
apiVersion: v1
kind: Secret
metadata:
  name: loft-router-domain
stringData:
  domain: "@PLATFORM@"
