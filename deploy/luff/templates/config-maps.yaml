{{- /* Made from core/cluster/install by npm run generate:deploy. Do not edit. */}}
{{- $revision := or $.Values.revision "default" }}
{{- $suffix := ternary "" (print "-" $revision) (eq $revision "default") }}
{{- $namespace := ternary "istio-system" $.Release.Namespace (eq $.Release.Namespace "default") }}
{{- if $.Values.configMap }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ print "istio" $suffix | toJson }}
  namespace: {{ $namespace | toJson }}
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
data:
  mesh: {{ toYaml (mergeOverwrite (dict "rootNamespace" $namespace "defaultConfig" (dict "discoveryAddress" (print (print "istiod" $suffix) "." $namespace ".svc:15012"))) (ternary (dict "defaultConfig" (dict "proxyMetadata" (dict "ISTIO_META_ENABLE_HBONE" "true"))) (dict) $.Values.ambient) (deepCopy (or $.Values.meshConfig (dict)))) | toJson }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ print "istio-sidecar-injector" $suffix | toJson }}
  namespace: {{ $namespace | toJson }}
  labels:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
data:
  config: {{ toYaml (dict "policy" (or $.Values.global.proxy.autoInject "enabled") "defaultTemplates" (or $.Values.sidecarInjectorWebhook.defaultTemplates (list "sidecar")) "neverInjectSelector" (or $.Values.sidecarInjectorWebhook.neverInjectSelector (list)) "alwaysInjectSelector" (or $.Values.sidecarInjectorWebhook.alwaysInjectSelector (list)) "injectedAnnotations" (or $.Values.sidecarInjectorWebhook.injectedAnnotations (dict))) | toJson }}
  values: {{ toPrettyJson (dict "revision" (ternary "" $revision (eq $revision "default")) "global" (mergeOverwrite (deepCopy (or $.Values.global (dict))) (dict "istioNamespace" $namespace)) "gateways" (or $.Values.gateways (dict)) "pilot" (dict "cni" $.Values.cni) "sidecarInjectorWebhook" (dict "enableNamespacesByDefault" $.Values.sidecarInjectorWebhook.enableNamespacesByDefault "reinvocationPolicy" $.Values.sidecarInjectorWebhook.reinvocationPolicy "rewriteAppHTTPProbe" $.Values.sidecarInjectorWebhook.rewriteAppHTTPProbe)) | toJson }}
{{- range $item := sortAlpha (keys (or $.Values.gatewayClasses (dict))) }}
{{- if get (or $.Values.gatewayClasses (dict)) $item }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ print (print "luff" $suffix) "-gatewayclass-" $item | toJson }}
  namespace: {{ $namespace | toJson }}
  labels:
    gateway.istio.io/defaults-for-class: {{ $item | toJson }}
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
data:
  {{- if hasKey (get (or $.Values.gatewayClasses (dict)) $item) "deployment" }}
  deployment: {{ toYaml (get (get (or $.Values.gatewayClasses (dict)) $item) "deployment") | toJson }}
  {{- end }}
  {{- if hasKey (get (or $.Values.gatewayClasses (dict)) $item) "service" }}
  service: {{ toYaml (get (get (or $.Values.gatewayClasses (dict)) $item) "service") | toJson }}
  {{- end }}
  {{- if hasKey (get (or $.Values.gatewayClasses (dict)) $item) "serviceAccount" }}
  serviceAccount: {{ toYaml (get (get (or $.Values.gatewayClasses (dict)) $item) "serviceAccount") | toJson }}
  {{- end }}
  {{- if hasKey (get (or $.Values.gatewayClasses (dict)) $item) "horizontalPodAutoscaler" }}
  horizontalPodAutoscaler: {{ toYaml (get (get (or $.Values.gatewayClasses (dict)) $item) "horizontalPodAutoscaler") | toJson }}
  {{- end }}
  {{- if hasKey (get (or $.Values.gatewayClasses (dict)) $item) "podDisruptionBudget" }}
  podDisruptionBudget: {{ toYaml (get (get (or $.Values.gatewayClasses (dict)) $item) "podDisruptionBudget") | toJson }}
  {{- end }}
{{- end }}
{{- end }}
