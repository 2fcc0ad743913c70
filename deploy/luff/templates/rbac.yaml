{{- /* Made from core/cluster/install by npm run generate:deploy. Do not edit. */}}
{{- $revision := or $.Values.revision "default" }}
{{- $suffix := ternary "" (print "-" $revision) (eq $revision "default") }}
{{- $namespace := ternary "istio-system" $.Release.Namespace (eq $.Release.Namespace "default") }}
{{- $place := ternary "" (print "-" $namespace) (eq $namespace "istio-system") }}
{{- $tags := or $.Values.revisionTags (list) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ print "luff" $suffix | toJson }}
  namespace: {{ $namespace | toJson }}
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
  {{- if $.Values.serviceAccountAnnotations }}
  annotations: {{ $.Values.serviceAccountAnnotations | toJson }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print "luff" $suffix $place | toJson }}
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
rules:
  - apiGroups: [""]
    resources: ["namespaces","nodes","pods","services"]
    verbs: ["list","watch"]
  - apiGroups: ["discovery.k8s.io"]
    resources: ["endpointslices"]
    verbs: ["list","watch"]
  - apiGroups: ["networking.istio.io","security.istio.io","telemetry.istio.io","extensions.istio.io","gateway.networking.k8s.io"]
    resources: ["*"]
    verbs: ["list","watch"]
  - apiGroups: ["networking.k8s.io"]
    resources: ["ingresses","ingressclasses"]
    verbs: ["list","watch"]
  - apiGroups: [""]
    resources: ["secrets","configmaps"]
    verbs: ["list","watch"]
  - apiGroups: ["authentication.k8s.io"]
    resources: ["tokenreviews"]
    verbs: ["create"]
  - apiGroups: ["authorization.k8s.io"]
    resources: ["subjectaccessreviews"]
    verbs: ["create"]
  - apiGroups: ["networking.istio.io","security.istio.io","telemetry.istio.io","extensions.istio.io"]
    resources: ["*/status"]
    verbs: ["patch"]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: ["*/status"]
    verbs: ["patch"]
  - apiGroups: ["networking.k8s.io"]
    resources: ["ingresses/status"]
    verbs: ["patch"]
  - apiGroups: [""]
    resources: ["services/status"]
    verbs: ["patch"]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: ["gatewayclasses"]
    verbs: ["create"]
  - apiGroups: ["networking.istio.io"]
    resources: ["workloadentries"]
    verbs: ["create","patch","delete"]
  - apiGroups: [""]
    resources: ["configmaps"]
    resourceNames: ["istio-ca-root-cert","istio-ca-crl"]
    verbs: ["create","patch","delete"]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: ["mutatingwebhookconfigurations","validatingwebhookconfigurations"]
    verbs: ["list","watch"]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: ["mutatingwebhookconfigurations"]
    resourceNames:
      - {{ print "istio-sidecar-injector" $suffix $place | toJson }}
      - {{ print "istio-revision-tag-" "default" $place | toJson }}
      {{- range $item := without $tags "default" }}
      - {{ print "istio-revision-tag-" $item $place | toJson }}
      {{- end }}
    verbs: ["update"]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: ["validatingwebhookconfigurations"]
    resourceNames:
      - {{ print "istio-validator" $suffix "-" $namespace | toJson }}
      - istiod-default-validator
    verbs: ["update"]
  {{- if $.Values.deployGateways }}
  - apiGroups: [""]
    resources: ["serviceaccounts","services"]
    verbs: ["get","list","watch","create","patch"]
  {{- end }}
  {{- if $.Values.deployGateways }}
  - apiGroups: ["apps"]
    resources: ["deployments"]
    verbs: ["get","list","watch","create","patch"]
  {{- end }}
  {{- if $.Values.deployGateways }}
  - apiGroups: ["autoscaling"]
    resources: ["horizontalpodautoscalers"]
    verbs: ["get","list","watch","create","patch","delete"]
  {{- end }}
  {{- if $.Values.deployGateways }}
  - apiGroups: ["policy"]
    resources: ["poddisruptionbudgets"]
    verbs: ["get","list","watch","create","patch","delete"]
  {{- end }}
  {{- if eq $.Values.podRepair "label" }}
  - apiGroups: [""]
    resources: ["pods/status"]
    verbs: ["patch"]
  {{- end }}
  {{- if eq $.Values.podRepair "delete" }}
  - apiGroups: [""]
    resources: ["pods"]
    verbs: ["delete"]
  {{- end }}
  {{- if not (eq $.Values.podRepair "none") }}
  - apiGroups: [""]
    resources: ["events"]
    verbs: ["create"]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ print "luff" $suffix $place | toJson }}
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ print "luff" $suffix $place | toJson }}
subjects:
  - kind: ServiceAccount
    name: {{ print "luff" $suffix | toJson }}
    namespace: {{ $namespace | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ print "luff" $suffix | toJson }}
  namespace: {{ $namespace | toJson }}
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
rules:
  - apiGroups: [""]
    resources: ["secrets"]
    resourceNames: ["luff-ca-state","istio-ca-secret"]
    verbs: ["get","create","patch"]
  - apiGroups: [""]
    resources: ["secrets"]
    resourceNames: ["cacerts"]
    verbs: ["get"]
  - apiGroups: [""]
    resources: ["configmaps"]
    resourceNames: ["istio-ca-root-cert"]
    verbs: ["get"]
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    resourceNames:
      - {{ print "luff-leader-" $revision | toJson }}
    verbs: ["get","update"]
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    verbs: ["list","watch"]
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    verbs: ["create","patch","delete"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ print "luff" $suffix | toJson }}
  namespace: {{ $namespace | toJson }}
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ print "luff" $suffix | toJson }}
subjects:
  - kind: ServiceAccount
    name: {{ print "luff" $suffix | toJson }}
    namespace: {{ $namespace | toJson }}
