{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "loopwatch.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "loopwatch.labels" . | fromYaml | merge (deepCopy .Values.prometheusRule.labels) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
