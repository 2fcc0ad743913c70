# A private image's logins.
proxies: [web-v1]
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata: { name: private }
spec:
  url: oci://registry.corp.test/plugin:1
  imagePullSecret: registry
---
apiVersion: v1
kind: Secret
metadata: { name: registry }
type: kubernetes.io/dockerconfigjson
data: { .dockerconfigjson: eyJhdXRocyI6e319 }
