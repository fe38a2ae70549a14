{{/* Short enough for the labels that a StatefulSet derives from it. */}}
{{- define "glovebox.name" -}}
{{- ternary .Release.Name (printf "%s-glovebox" .Release.Name) (contains "glovebox" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "glovebox.selector" -}}
app.kubernetes.io/name: glovebox
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "glovebox.labels" -}}
{{ include "glovebox.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}
