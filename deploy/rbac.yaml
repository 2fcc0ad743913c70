# All that Luff may do in a cluster. The namespace must exist.
apiVersion: v1
kind: ServiceAccount
metadata: { name: luff, namespace: istio-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: luff }
rules:
  # Services and workloads; namespaces for discoverySelectors; nodes for the locality of their pods.
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, services]
    verbs: [list, watch]
  # The endpoints of each Service.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # The mesh's configuration, with the kinds that Luff reads only to warn that they have no effect.
  - apiGroups:
      [networking.istio.io, security.istio.io, telemetry.istio.io, extensions.istio.io, gateway.networking.k8s.io]
    resources: ["*"]
    verbs: [list, watch]
  # The condition that says whether a resource was accepted, the addresses of ServiceEntries, and the health of VMs.
  - apiGroups: [networking.istio.io, security.istio.io, telemetry.istio.io, extensions.istio.io]
    resources: ["*/status"]
    verbs: [patch]
  # Whether a Service is bound to its waypoint.
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  # Ingresses, and the status of those and of Gateway API resources.
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, ingressclasses]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses/status]
    verbs: [patch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: ["*/status"]
    verbs: [patch]
  # The built-in GatewayClasses.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses]
    verbs: [create]
  # The certificates, keys and roots that proxies ask for, the MeshConfig, and remote-cluster Secrets.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [list, watch]
  # Asking whether a proxy may read its namespace's Secrets.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # Registering VMs.
  - apiGroups: [networking.istio.io]
    resources: [workloadentries]
    verbs: [create, patch, delete]
  # Asking whose a workload's token is.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  # The roots and the revocation list, in each namespace. Luff creates them by server-side apply, which has a name.
  # It deletes a list that is withdrawn, and a copy that is immutable and out of date.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [istio-ca-root-cert, istio-ca-crl]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: luff, namespace: istio-system }
rules:
  # The CA's state, and the root that istiod would sign with.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [luff-ca-state, istio-ca-secret]
    verbs: [get, create, patch]
  # A plugged-in CA.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [cacerts]
    verbs: [get]
  # Whether the mesh already has a root.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [istio-ca-root-cert]
    verbs: [get]
  # Electing the replica that writes. For a revision, name luff-leader-REVISION. Kubernetes cannot limit create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [luff-leader-default]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # A replica that serves VMs shows that it lives by a Lease with a random name, and the leader removes those that lapse.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: luff }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: luff }
subjects: [{ kind: ServiceAccount, name: luff, namespace: istio-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: luff, namespace: istio-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: luff }
subjects: [{ kind: ServiceAccount, name: luff, namespace: istio-system }]
