{{- $name := include "glovebox.name" . }}
{{- $secret := required "set secret to the name of a Secret with GLOVEBOX_API_KEY and GLOVEBOX_CLUSTER_SECRET" .Values.secret }}
{{- if and (not .Values.s3.bucket) (or .Values.autoscaling.enabled (gt (int .Values.replicas) 1)) }}
{{- fail "replicas share their data through a bucket: set s3.bucket, or replicas=1 with no autoscaling" }}
{{- end }}
{{- if and .Values.s3.bucket (not (or .Values.s3.endpoint .Values.s3.region)) }}
{{- fail "set s3.endpoint or, for AWS, s3.region" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "glovebox.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}-peers
  podManagementPolicy: Parallel
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "glovebox.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "glovebox.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum .Values.config | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      hostUsers: false # Kubernetes unmasks /proc only in a user namespace
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be variables that begin with GLOVEBOX_
      {{- with .Values.drain }}
      # The rest is for saving sessions.
      terminationGracePeriodSeconds: {{ add .delaySeconds .sessionSeconds .requestSeconds 310 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      {{- range $field := list "serviceAccountName" "runtimeClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "glovebox.selector" . | nindent 14 }}
      containers:
        - name: glovebox
          image: {{ required "set image.repository to where you pushed the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --listen, ":9385"]
          ports:
            - { name: http, containerPort: 9385 }
            - { name: peers, containerPort: 9386 }
          envFrom:
            - secretRef: { name: {{ quote $secret }} }
          env:
            - { name: GLOVEBOX_CONFIG, value: /etc/glovebox/config.toml }
            - { name: GLOVEBOX_PUBLIC_URL, value: {{ quote .Values.publicURL }} }
            - { name: GLOVEBOX_CLUSTER_REPLICA, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: GLOVEBOX_CLUSTER_PEER_URL, value: "http://{replica}.{{ $name }}-peers:9386" }
            - { name: GLOVEBOX_CLUSTER_LISTEN, value: ":9386" }
            - { name: GLOVEBOX_SHUTDOWN_DELAY, value: {{ int .Values.drain.delaySeconds }}s }
            - { name: GLOVEBOX_SHUTDOWN_SESSIONS, value: {{ int .Values.drain.sessionSeconds }}s }
            - { name: GLOVEBOX_SHUTDOWN_TIMEOUT, value: {{ int .Values.drain.requestSeconds }}s }
            {{- range $key, $value := .Values.s3 }}
            {{- if $value }}
            - { name: GLOVEBOX_STORAGE_S3_{{ upper $key }}, value: {{ quote $value }} }
            {{- end }}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 120
          # Patient, since a busy replica is slow to answer and a restart ends its runs.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            procMount: Unmasked # the kernel lets a jail mount /proc only where none of it is covered
            seccompProfile: {{ toJson .Values.seccompProfile }}
            appArmorProfile: {{ toJson .Values.appArmorProfile }}
          volumeMounts:
            - { name: config, mountPath: /etc/glovebox, readOnly: true }
            - { name: data, mountPath: /var/lib/glovebox }
      volumes:
        - { name: config, configMap: { name: {{ $name }} } }
  {{- if .Values.s3.bucket }}
        - { name: data, emptyDir: {} } # a cache of the bucket
  {{- else }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: {{ .Values.volume.size }} } }
        {{- with .Values.volume.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
  {{- end }}
