{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "glovebox.name" . }}
  labels: {{- include "glovebox.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "glovebox.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 9386 }]
      from:
        - podSelector:
            matchLabels: {{- include "glovebox.selector" . | nindent 14 }}
    {{- /* To Kubernetes an empty list means everyone, so then the rule is left out. */}}
    {{- with .Values.networkPolicy.from }}
    - ports: [{ port: 9385 }]
      from: {{ toJson . }}
    {{- end }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - ports: [{ port: 9386 }]
      to:
        - podSelector:
            matchLabels: {{- include "glovebox.selector" . | nindent 14 }}
    {{- if .Values.s3.bucket }}
    {{- /* The agent from which a pod on EKS gets the credentials of its role. */}}
    - ports: [{ port: 80 }]
      to: [{ ipBlock: { cidr: 169.254.170.23/32 } }, { ipBlock: { cidr: "fd00:ec2::23/128" } }]
    {{- end }}
    {{- with (urlParse .Values.s3.endpoint).host }}
    - ports: [{ port: {{ regexFind ":[0-9]+$" . | trimPrefix ":" | default (ternary 80 443 (hasPrefix "http:" $.Values.s3.endpoint)) }} }]
    {{- end }}
    {{- with .Values.networkPolicy.egress }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
