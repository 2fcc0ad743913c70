# A directory as a GitOps repository holds it: Deployments and Services, with no Pods and no addresses.
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: pay }
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      serviceAccountName: web
      containers:
        - { name: web, image: pay.example/web:3.2 }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: reports, namespace: pay }
spec:
  selector:
    matchLabels: { app: reports }
  template:
    metadata:
      labels: { app: reports }
    spec:
      serviceAccountName: reports
      containers:
        - { name: reports, image: pay.example/reports:1.1 }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: payments, namespace: pay }
spec:
  selector:
    matchLabels: { app: payments }
  template:
    metadata:
      labels: { app: payments }
    spec:
      serviceAccountName: payments
      containers:
        - { name: payments, image: pay.example/payments:2.0 }
---
apiVersion: v1
kind: Service
metadata: { name: web, namespace: pay }
spec:
  selector: { app: web }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: v1
kind: Service
metadata: { name: payments, namespace: pay }
spec:
  selector: { app: payments }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
