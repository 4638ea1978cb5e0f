{{- define "loopwatch.service" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace }}
  labels:
    {{- include "loopwatch.labels" .root | nindent 4 }}
  {{- with .service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .service.type }}
  {{- with .service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    {{- include "loopwatch.selectorLabels" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
  ports:
    - name: {{ .port }}
      port: {{ int .service.port }}
      targetPort: {{ .port }}
{{- end }}

{{- $name := include "loopwatch.fullname" . }}
{{- include "loopwatch.service" (dict "root" . "name" $name "port" "http" "service" .Values.service "component" (include "loopwatch.pageComponent" .)) }}
{{- if .Values.gateway.enabled }}
{{- include "loopwatch.service" (dict "root" . "name" (printf "%s-gateway" $name) "port" "gateway" "service" .Values.gateway.service "component" (include "loopwatch.gatewayComponent" .)) }}
{{- end }}
---
# Every worker, ready or not: one that cannot reach Kafka is the one whose metrics matter.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "loopwatch.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "loopwatch.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: 9480
      targetPort: http
