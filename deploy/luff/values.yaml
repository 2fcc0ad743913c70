# Made from core/cluster/install by npm run generate:deploy. Do not edit.

# The revision. Any but default can stand beside istiod.
revision: default

# Further names by which namespaces choose this revision. default also gives it istio-injection=enabled.
revisionTags: []

# Luff's image, which you build from the Dockerfile and push.
image: luff:0.1.0

# For that image.
imagePullPolicy: IfNotPresent

# The names of Secrets for that image.
imagePullSecrets: []

# Serve ztunnels and waypoints.
ambient: false

# In ambient mode, where ztunnel runs, if not in Luff's namespace.
trustedZtunnelNamespace: ""

# Deploy Gateway API gateways and waypoints. Without it Luff has fewer privileges.
deployGateways: true

# What to do with a pod that started before the CNI plugin.
podRepair: none

# Whether Istio's CNI plugin redirects pods' traffic.
cni:
  enabled: false

# The MeshConfig.
meshConfig:
  trustDomain: cluster.local
  enablePrometheusMerge: true
  defaultProviders:
    metrics:
    - prometheus

# False leaves the MeshConfig's ConfigMap to you.
configMap: true

# Istio's global values, for the proxies that Luff injects and deploys: hub, tag, proxy.resources….
global:
  proxy:
    clusterDomain: cluster.local
  multiCluster:
    clusterName: ""

# Istio's gateways values, for the gateways that Luff deploys.
gateways: {}

# By GatewayClass, patches for the deployment, service and so on of its gateways.
gatewayClasses: {}

# As in Istio's chart, also with neverInjectSelector, alwaysInjectSelector, injectedAnnotations and defaultTemplates. There is no templates.
sidecarInjectorWebhook:
  enableNamespacesByDefault: false
  reinvocationPolicy: Never
  rewriteAppHTTPProbe: true

# The least severe level to log.
logLevel: info

# Variables for luff discovery, which takes istiod's.
env: {}

# Flags for luff discovery.
extraContainerArgs: []

# Scale by CPU.
autoscaleEnabled: true

# The fewest replicas.
autoscaleMin: 2

# The most replicas.
autoscaleMax: 5

# The autoscaler's aim, in percent of the CPU request.
cpu:
  targetAverageUtilization: 80

# The replicas, without autoscaling.
replicaCount: 2

# Of Luff's container.
resources:
  requests:
    cpu: 500m
    memory: 512Mi

# Of Luff's pods.
priorityClassName: ""

# Of Luff's pods.
nodeSelector: {}

# Of Luff's pods.
tolerations: []

# Of Luff's pods.
affinity: {}

# In place of a preference for different nodes and zones.
topologySpreadConstraints: []

# Of Luff's pods.
podLabels: {}

# Of Luff's pods.
podAnnotations: {}

# Of Luff's service account.
serviceAccountAnnotations: {}

# Of Luff's pods.
volumes: []

# Of Luff's container.
volumeMounts: []
