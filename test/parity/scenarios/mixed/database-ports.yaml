# Services of several protocols on the ports of MySQL and MongoDB.
proxies: [client]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: a-db }
spec:
  hosts: [db.corp.test]
  resolution: DNS
  ports: [{ number: 3306, name: mysql, protocol: MySQL }, { number: 27017, name: mongo, protocol: Mongo }]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: b-site }
spec:
  hosts: [site.corp.test]
  resolution: DNS
  ports: [{ number: 3306, name: http, protocol: HTTP }, { number: 27017, name: tls, protocol: TLS }]
