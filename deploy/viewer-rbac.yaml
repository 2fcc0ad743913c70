# All that explain, check, test, diff and console need with --kubeconfig. Bind it to whoever runs them.
# It leaves out Secrets, since a role that may list them may read them. Those that resources name are then taken to exist.
# docs/privileges.md has the reasons.
# Made from core/cluster/install by npm run generate:deploy. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: luff-viewer
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  - nodes
  - pods
  - services
  verbs:
  - list
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
- apiGroups:
  - networking.istio.io
  - security.istio.io
  - telemetry.istio.io
  - extensions.istio.io
  - gateway.networking.k8s.io
  resources:
  - "*"
  verbs:
  - list
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  - ingressclasses
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - configmaps
  resourceNames:
  - istio
  - istio-sidecar-injector
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - deployments
  - daemonsets
  - statefulsets
  verbs:
  - list
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
  - list
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - list
- apiGroups:
  - gateway.networking.x-k8s.io
  resources:
  - "*"
  verbs:
  - list
- apiGroups:
  - inference.networking.k8s.io
  resources:
  - inferencepools
  verbs:
  - list
- apiGroups:
  - multicluster.x-k8s.io
  resources:
  - serviceexports
  - serviceimports
  verbs:
  - list
