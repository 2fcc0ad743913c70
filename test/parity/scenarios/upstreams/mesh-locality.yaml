proxies: [client, far]
meshConfig: { localityLbSetting: { distribute: [{ from: "*", to: { east/b: 90, west: 10 } }] } }
pods:
  - { name: web-v3, labels: { app: web, version: v3 }, serviceAccount: web, node: node-c }
  - { name: web-v4, labels: { app: web, version: v1, istio-locality: north.d.rack }, serviceAccount: web }
  - { name: far, labels: { app: client, version: v1 }, node: node-c }
