image:
  repository: "" # required: where you pushed the image
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret whose entries become variables. It must hold GLOVEBOX_API_KEY
# and GLOVEBOX_CLUSTER_SECRET, and may hold AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
# and whatever `config` names.
secret: ""

replicas: 2 # ignored under autoscaling
publicURL: "" # where clients reach the service, for the URLs of images and reports
config: "" # the text of a configuration file
env: [] # more variables, as in a container

# More than one replica needs a bucket. Without one, data is kept on a volume.
s3:
  bucket: ""
  endpoint: "" # default: AWS
  region: "" # required for AWS
  prefix: ""
volume:
  size: 10Gi
  storageClass: ""

service:
  type: ClusterIP
  port: 9385
serviceAccountName: "" # for a role that gives access to the bucket

resources:
  requests: { cpu: "1", memory: 2Gi }
  limits: { memory: 8Gi }

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 70

drain:
  delaySeconds: 5 # for the Service to stop sending requests
  sessionSeconds: 60 # for busy sessions to move to other replicas
  requestSeconds: 600 # for requests to finish

networkPolicy:
  enabled: true
  from: [{ podSelector: {} }] # who may call the service: by default, this namespace
  # Where the server may connect besides DNS, its replicas and EKS's Pod Identity agent.
  # The default suits S3, package indexes and model APIs; add your databases.
  egress: [{ ports: [{ port: 443 }] }]

# The runtime's default profiles forbid what a jail is made of. Once the profiles in
# deploy/container are on your nodes, use {type: Localhost, localhostProfile: …}.
seccompProfile: { type: Unconfined }
appArmorProfile: { type: Unconfined }

runtimeClassName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
