# Made from core/cluster/install by npm run generate:deploy. Do not edit.
apiVersion: v2
name: luff
description: An Istio-compatible control plane
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
