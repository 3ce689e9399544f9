{{/* A workload of idle pods, from (list KIND NAME TOLERATIONS). They run only where the tolerations let them. */}}
{{- define "lab.workload" }}
---
apiVersion: apps/v1
kind: {{ index . 0 }}
metadata:
  name: {{ index . 1 }}
spec:
  selector:
    matchLabels: {app: {{ index . 1 }}}
  template:
    metadata:
      labels: {app: {{ index . 1 }}}
    spec:
      {{- with index . 2 }}
      tolerations: {{ toJson . }}
      {{- end }}
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      containers:
        - {name: main, image: "@IMAGE@", command: [sleep, infinity]}
{{ end }}

{{/* A Job that Helm runs and waits for, from (list NAME EVENTS TOLERATIONS). */}}
{{- define "lab.hook" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ index . 0 }}
  annotations:
    helm.sh/hook: {{ index . 1 }}
    helm.sh/hook-delete-policy: hook-succeeded,before-hook-creation
spec:
  template:
    spec:
      {{- with index . 2 }}
      tolerations: {{ toJson . }}
      {{- end }}
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      containers:
        - {name: main, image: "@IMAGE@", command: [echo, done]}
{{ end }}
