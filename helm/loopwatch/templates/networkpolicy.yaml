{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "loopwatch.fullname" $ }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "loopwatch.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "loopwatch.selectorLabels" $ | nindent 6 }}
  policyTypes:
    - Ingress
    {{- if .egress }}
    - Egress
    {{- end }}
  ingress:
    {{- with .from }}
    - ports:
        - port: http
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- if $.Values.gateway.enabled }}
    - ports:
        - port: gateway
      {{- with .gatewayFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with .egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
