apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "glovebox.name" . }}
  labels: {{- include "glovebox.labels" . | nindent 4 }}
data:
  config.toml: {{ toJson .Values.config }}
