proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy: { loadBalancer: { consistentHash: { httpHeaderName: x-user } } }
  subsets:
    - { name: ring, trafficPolicy: { loadBalancer: { consistentHash: { useSourceIp: true, ringHash: { minimumRingSize: 64 } } } } }
    - { name: bare, trafficPolicy: { loadBalancer: { consistentHash: { useSourceIp: true, ringHash: {} } } } }
    - { name: maglev, trafficPolicy: { loadBalancer: { consistentHash: { httpQueryParameterName: user, maglev: { tableSize: 101 } } } } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: api, namespace: other }
spec:
  host: api
  trafficPolicy:
    loadBalancer:
      consistentHash: { httpCookie: { name: session, path: /, ttl: 60s, attributes: [{ name: SameSite, value: Strict }] } }
