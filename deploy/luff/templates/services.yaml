{{- /* Made from core/cluster/install by npm run generate:deploy. Do not edit. */}}
{{- $revision := or $.Values.revision "default" }}
{{- $suffix := ternary "" (print "-" $revision) (eq $revision "default") }}
{{- $namespace := ternary "istio-system" $.Release.Namespace (eq $.Release.Namespace "default") }}
{{- $tags := or $.Values.revisionTags (list) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ print "istiod" $suffix | toJson }}
  namespace: {{ $namespace | toJson }}
  labels:
    app: istiod
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
spec:
  selector:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
  ports:
    - name: https-dns
      port: 15012
      targetPort: 15012
    - name: https-webhook
      port: 443
      targetPort: 15017
    - name: http-monitoring
      port: 15014
      targetPort: 15014
{{- range $item := $tags }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ print "istiod-revision-tag-" $item | toJson }}
  namespace: {{ $namespace | toJson }}
  labels:
    app: istiod
    istio.io/tag: {{ $item | toJson }}
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
spec:
  selector:
    app.kubernetes.io/name: luff
    istio.io/rev: {{ $revision | toJson }}
  ports:
    - name: https-dns
      port: 15012
      targetPort: 15012
    - name: https-webhook
      port: 443
      targetPort: 15017
    - name: http-monitoring
      port: 15014
      targetPort: 15014
{{- end }}
