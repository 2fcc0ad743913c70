ambient: true
proxies: [sidecar]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: listed }
spec:
  hosts: [listed.example.com]
  location: MESH_INTERNAL
  resolution: STATIC
  ports: [{ name: http, number: 8080, protocol: HTTP }]
  endpoints:
    - { address: 192.0.2.1, labels: { networking.istio.io/tunnel: http } }
    - { address: 192.0.2.2 }
    # The address of web-v1.
    - { address: 10.244.0.2 }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: selecting }
spec:
  hosts: [selecting.example.com]
  resolution: STATIC
  ports: [{ name: http, number: 8080, protocol: HTTP }]
  workloadSelector: { labels: { app: web } }
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: { name: machine, annotations: { ambient.istio.io/redirection: enabled } }
spec: { address: 192.0.2.3, labels: { app: web }, serviceAccount: web }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: outside }
spec: { hosts: [dns.example.com], resolution: DNS, ports: [{ name: https, number: 443, protocol: TLS }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: anywhere }
spec: { hosts: ["*.example.org"], resolution: NONE, ports: [{ name: https, number: 443, protocol: TLS }] }
