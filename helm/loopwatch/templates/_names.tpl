{{- define "loopwatch.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Short enough for the longest suffix to fit in 63 characters. */}}
{{- define "loopwatch.fullname" -}}
{{- $name := include "loopwatch.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "loopwatch.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "loopwatch.fullname" .) "default") }}
{{- end }}

{{- define "loopwatch.selectorLabels" -}}
app.kubernetes.io/name: {{ include "loopwatch.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "loopwatch.labels" -}}
{{ include "loopwatch.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The component whose pods serve the page and the report. */}}
{{- define "loopwatch.pageComponent" -}}
{{ eq .Values.mode "split" | ternary "fleet" .Values.mode }}
{{- end }}

{{- define "loopwatch.gatewayComponent" -}}
{{ eq .Values.mode "embedded" | ternary "embedded" "gateway" }}
{{- end }}
