# The account and roles of luff install, for running Luff in some other way. The namespace must exist.
# docs/privileges.md has the reasons.
# Made from core/cluster/install by npm run generate:deploy. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: luff
  namespace: istio-system
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: luff
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: default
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
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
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
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  - ingressclasses
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - networking.istio.io
  - security.istio.io
  - telemetry.istio.io
  - extensions.istio.io
  resources:
  - "*/status"
  verbs:
  - patch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - "*/status"
  verbs:
  - patch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - services/status
  verbs:
  - patch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses
  verbs:
  - create
- apiGroups:
  - networking.istio.io
  resources:
  - workloadentries
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  resourceNames:
  - istio-ca-root-cert
  - istio-ca-crl
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  resourceNames:
  - istio-sidecar-injector
  - istio-revision-tag-default
  verbs:
  - update
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  resourceNames:
  - istio-validator-istio-system
  - istiod-default-validator
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: luff
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: luff
subjects:
- kind: ServiceAccount
  name: luff
  namespace: istio-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: luff
  namespace: istio-system
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: default
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  resourceNames:
  - luff-ca-state
  - istio-ca-secret
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  resourceNames:
  - cacerts
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - configmaps
  resourceNames:
  - istio-ca-root-cert
  verbs:
  - get
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - luff-leader-default
  verbs:
  - get
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: luff
  namespace: istio-system
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: luff
subjects:
- kind: ServiceAccount
  name: luff
  namespace: istio-system
