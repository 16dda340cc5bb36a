# The address of Pinot's controller, such as http://pinot-controller:9000. This is the only value that you must give.
controller: ""

# Read the cluster from here in place of the controller, which then only tells how far servers have consumed.
# Do so for a large cluster: zk://pinot-zookeeper:2181/pinot
source: ""

# The name of a Secret with the key "authorization", which holds that header for the controller: Basic ...
controllerAuthSecret: ""

# More flags for `shunt serve`, such as [--settle, 10m], and volumes for the files that they name.
extraArgs: []
extraVolumes: []
extraVolumeMounts: []

# What requests must send as "Authorization: Bearer". If it is empty, the first install makes one and upgrades keep it.
token: ""

image:
  repository: shunt  # build it with deploy/Dockerfile
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2
resources:
  requests: {cpu: 50m, memory: 128Mi}
nodeSelector: {}
tolerations: []
priorityClassName: ""

guard:
  enabled: false
  # A regular expression for the names of Pinot's server and broker pods, which must be in this release's namespace.
  # If it is empty, a controller at pinot-controller gives ^pinot-(server|broker)(-.+)?-[0-9]+$
  podNames: ""
  # While no guard answers: Fail keeps those pods from being evicted or deleted, and Ignore lets them go unguarded.
  failurePolicy: Fail
  minReplicas: 1
  ignoreSingleReplica: false
  excludeTables: []
  # PEM text. If these are empty, the first install makes a certificate for ten years and upgrades keep it.
  tls: {ca: "", certificate: "", key: ""}

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
