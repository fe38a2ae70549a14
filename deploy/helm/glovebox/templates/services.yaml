apiVersion: v1
kind: Service
metadata:
  name: {{ include "glovebox.name" . }}
  labels: {{- include "glovebox.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "glovebox.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
---
# Gives each replica the name that the others forward its sessions' requests to.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "glovebox.name" . }}-peers
  labels: {{- include "glovebox.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a draining replica still serves its sessions
  selector: {{- include "glovebox.selector" . | nindent 4 }}
  ports:
    - { name: peers, port: 9386, targetPort: peers }
