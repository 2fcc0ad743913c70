proxies: [client, other/api-v1]
meshConfig:
  serviceEntryVisibility:
    applyToSidecars: true
    defaultVisibility: NAMESPACE
    policies:
      - visibility: PUBLIC
        matchingRules: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: other } } }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: own }
spec: { hosts: [own.test], ports: [{ name: http, number: 80, protocol: HTTP }] }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: open, namespace: other }
spec: { hosts: [open.test], ports: [{ name: http, number: 80, protocol: HTTP }] }
