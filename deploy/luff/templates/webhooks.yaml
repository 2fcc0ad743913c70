{{- /* Made from core/cluster/install by npm run generate:deploy. Do not edit. */}}
{{- $revision := or $.Values.revision "default" }}
{{- $suffix := ternary "" (print "-" $revision) (eq $revision "default") }}
{{- $namespace := ternary "istio-system" $.Release.Namespace (eq $.Release.Namespace "default") }}
{{- $place := ternary "" (print "-" $namespace) (eq $namespace "istio-system") }}
{{- $tags := or $.Values.revisionTags (list) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ print "istio-sidecar-injector" $suffix $place | toJson }}
  labels:
    app: sidecar-injector
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
webhooks:
  - name: rev.namespace.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: In
          values:
            - {{ $revision | toJson }}
        - key: istio-injection
          operator: DoesNotExist
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: NotIn
          values: ["false"]
  - name: rev.object.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: DoesNotExist
        - key: istio-injection
          operator: DoesNotExist
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: NotIn
          values: ["false"]
        - key: istio.io/rev
          operator: In
          values:
            - {{ $revision | toJson }}
  {{- if eq $revision "default" }}
  - name: namespace.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio-injection
          operator: In
          values: ["enabled"]
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: NotIn
          values: ["false"]
  {{- end }}
  {{- if eq $revision "default" }}
  - name: object.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: DoesNotExist
        - key: istio-injection
          operator: DoesNotExist
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: In
          values: ["true"]
        - key: istio.io/rev
          operator: DoesNotExist
  {{- end }}
  {{- if and (eq $revision "default") $.Values.sidecarInjectorWebhook.enableNamespacesByDefault }}
  - name: auto.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: DoesNotExist
        - key: istio-injection
          operator: DoesNotExist
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: DoesNotExist
        - key: istio.io/rev
          operator: DoesNotExist
  {{- end }}
{{- range $item := $tags }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ print "istio-revision-tag-" $item $place | toJson }}
  labels:
    app: sidecar-injector
    istio.io/tag: {{ $item | toJson }}
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
webhooks:
  - name: rev.namespace.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: In
          values:
            - {{ $item | toJson }}
        - key: istio-injection
          operator: DoesNotExist
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: NotIn
          values: ["false"]
  - name: rev.object.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: DoesNotExist
        - key: istio-injection
          operator: DoesNotExist
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: NotIn
          values: ["false"]
        - key: istio.io/rev
          operator: In
          values:
            - {{ $item | toJson }}
  {{- if eq $item "default" }}
  - name: namespace.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio-injection
          operator: In
          values: ["enabled"]
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: NotIn
          values: ["false"]
  {{- end }}
  {{- if eq $item "default" }}
  - name: object.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: DoesNotExist
        - key: istio-injection
          operator: DoesNotExist
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: In
          values: ["true"]
        - key: istio.io/rev
          operator: DoesNotExist
  {{- end }}
  {{- if and (eq $item "default") $.Values.sidecarInjectorWebhook.enableNamespacesByDefault }}
  - name: auto.sidecar-injector.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /inject
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE"]
        apiGroups: [""]
        apiVersions: ["v1"]
        resources: ["pods"]
        scope: "*"
    failurePolicy: Fail
    reinvocationPolicy: {{ $.Values.sidecarInjectorWebhook.reinvocationPolicy | toJson }}
    namespaceSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: DoesNotExist
        - key: istio-injection
          operator: DoesNotExist
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","local-path-storage"]
    objectSelector:
      matchExpressions:
        - key: sidecar.istio.io/inject
          operator: DoesNotExist
        - key: istio.io/rev
          operator: DoesNotExist
  {{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ print "istio-validator" $suffix "-" $namespace | toJson }}
  labels:
    app: istiod
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
webhooks:
  - name: rev.validation.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /validate
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE","UPDATE"]
        apiGroups: ["networking.istio.io","security.istio.io","telemetry.istio.io","extensions.istio.io"]
        apiVersions: ["*"]
        resources: ["*"]
        scope: "*"
    {{- if not $.Release.IsUpgrade }}
    failurePolicy: Ignore
    {{- end }}
    objectSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: In
          values:
            - {{ $revision | toJson }}
            {{- range $item := $tags }}
            - {{ $item | toJson }}
            {{- end }}
  {{- if or (eq $revision "default") (has "default" $tags) }}
  - name: validation.istio.io
    clientConfig:
      service:
        name: {{ print "istiod" $suffix | toJson }}
        namespace: {{ $namespace | toJson }}
        path: /validate
        port: 443
    admissionReviewVersions: ["v1"]
    sideEffects: None
    rules:
      - operations: ["CREATE","UPDATE"]
        apiGroups: ["networking.istio.io","security.istio.io","telemetry.istio.io","extensions.istio.io"]
        apiVersions: ["*"]
        resources: ["*"]
        scope: "*"
    {{- if not $.Release.IsUpgrade }}
    failurePolicy: Ignore
    {{- end }}
    objectSelector:
      matchExpressions:
        - key: istio.io/rev
          operator: DoesNotExist
  {{- end }}
