{{- range $workload := include "loopwatch.workloads" . | fromJsonArray }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $workload.name }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "loopwatch.labels" $ | nindent 4 }}
data:
  loopwatch.yaml: |
    {{- include "loopwatch.config" (dict "root" $ "workload" $workload) | nindent 4 }}
{{- end }}
