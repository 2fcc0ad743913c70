# Where Luff differs from istiod on purpose. Each is a row of docs/compatibility.md: `npm run parity -- --table`.
# A scenario cites one by its key. `everywhere` holds for all scenarios.
inbound-passthrough-statistics:
  case: "`InboundPassthroughCluster`"
  istiod: Counts its statistics under `PassthroughCluster`
  luff: Counts them under its own name
  everywhere:
    - { at: "* clusters[InboundPassthroughCluster].altStatName", istiod: "PassthroughCluster;", luff: "InboundPassthroughCluster;" }
unnamed-servers:
  case: Mutual TLS to a service whose endpoints name no service account
  istiod: Accepts any certificate from the root
  luff: Demands one of the trust domain or its aliases
  everywhere:
    - { at: "* clusters[*]*.defaultValidationContext.matchSubjectAltNames", istiod: absent, luff: [{ prefix: "spiffe://cluster.local/" }] }
tags-without-tracer:
  case: A proxy with no tracing provider, and no tracer in its ProxyConfig
  istiod: Sends span tags that name the workload, though no span is made
  luff: Sends the sampling rates alone, so that workloads share listeners
  everywhere:
    - { at: "* listeners*.tracing.customTags", luff: absent }
entry-health:
  case: Endpoints of a ServiceEntry
  istiod: Have no health status
  luff: Are marked healthy
  everywhere:
    - { at: "* *.lbEndpoints[*].healthStatus", istiod: absent, luff: HEALTHY }
tcp-stat-patterns:
  case: MeshConfig's patterns for statistics, on a TCP filter
  istiod: Leaves out the port's name or the target port, and applies the inbound pattern to traffic for no service
  luff: Fills in every variable, and only for a service's traffic
wasm-version:
  case: The version by which pilot-agent knows to pull a Wasm module again
  istiod: The resource's `resourceVersion`
  luff: A hash of its spec, which is the same from files, the API and any cluster
  everywhere:
    - { at: "* extensions*.keyValues.ISTIO_META_WASM_PLUGIN_RESOURCE_VERSION" }
hidden-collector:
  case: A Sidecar or `exportTo` hides the service of a log or tracing provider
  istiod: Names a cluster that the proxy lacks, so Envoy drops the data or refuses the listener
  luff: Sends that cluster too
class-policy:
  case: A policy whose `targetRefs` name a GatewayClass of ingress gateways
  istiod: Accepts it, and applies it to nothing
  luff: Applies it to the pods of every Gateway of that class
ignored-server-tls:
  case: A Gateway's `ecdhCurves`, and its certificate pins without `credentialName`
  istiod: Accepts and ignores them
  luff: Enforces them
qualified-redirect:
  case: "`httpsRedirect` for a `namespace/host` that has no route"
  istiod: Takes the namespace for part of the domain, and so answers 404
  luff: Redirects
shared-redirect:
  case: Two servers with `httpsRedirect` on one port have a host in common
  istiod: Drops the newer, with all its other hosts
  luff: Serves both
ingress-later-tls:
  case: Several Ingresses have paths for a host, and its certificate is not the oldest one's
  istiod: Answers 404 over HTTPS
  luff: Serves the paths
http-proxy-ports:
  case: A request to a sidecar's HTTP proxy or HTTP Unix socket names a port other than 80
  istiod: Has Envoy ignore the port, so the request goes to the host's port 80, or is unknown traffic
  luff: Routes it to the port that it names
whole-percents:
  case: A fault or mirror has a deprecated whole-number percent, or a fault has no percentage
  istiod: Writes the share in hundredths, or leaves it out
  luff: Writes the same share in millionths
subnet-chain-metadata:
  case: A TCP route matches `destinationSubnets`
  istiod: Does not name the VirtualService in the filter chain's metadata
  luff: Names it, as for any other route
entry-address-domains:
  case: A ServiceEntry with an HTTP port has several addresses
  istiod: Knows one of them as a Host header
  luff: Knows them all
filter-after-terminal:
  case: An EnvoyFilter adds a filter after the router or another terminal filter
  istiod: Sends it there, and Envoy refuses the listener. Ignores `filterClass`
  luff: Puts it beside the filters of its `filterClass`, or else just before the terminal filter, with a warning
unsound-patch:
  case: An EnvoyFilter patch repeats a domain or a chain's match, leaves no chain or no terminal filter, or contradicts a cluster's type
  istiod: Applies it, and Envoy refuses the resource
  luff: Leaves that patch out of that resource, with a warning
backend-hostname:
  case: A BackendTLSPolicy without `subjectAltNames`
  istiod: Accepts any certificate from the CA, even a public one
  luff: Demands one for `hostname`, as the API specifies
block-as-domain:
  case: A ServiceEntry with an HTTP port has a CIDR block for an address
  istiod: Lists the block among its domains, where no Host header can match it
  luff: Leaves it out
emptied-localities:
  case: No endpoint of a locality takes the mesh's TLS, in a cluster for `AUTO_PASSTHROUGH`
  istiod: Lists the locality with no endpoints
  luff: Leaves it out
other-family-listeners:
  case: A Service has no address in the proxy's IP family
  istiod: Has a listener for it, which no connection can reach
  luff: Has none
single-stack-caller:
  case: A proxy with one IP family calls a dual-stack Service
  istiod: Lists each pod's addresses of both families
  luff: Lists only the one that the proxy can reach
listener-per-address:
  case: A dual-stack proxy dials a TCP port of a service with two addresses
  istiod: Has one listener, with an additional address
  luff: Has one for each address, so that a clash with another service is settled address by address
only-port:
  case: A route names a backend without a port, and the backend's only port is not the one dialled
  istiod: Names a cluster that does not exist
  luff: Uses the backend's only port, as Istio documents
  everywhere:
    - { at: "* routes[80].virtualHosts[*:80].routes[*].route.cluster", istiod: "outbound|80|*", luff: "outbound|9080|*" }
    - { at: "* routes[80].virtualHosts[*:80].routes[*].route.weightedClusters.clusters[outbound|80|*]", luff: absent }
    - { at: "* routes[80].virtualHosts[*:80].routes[*].route.weightedClusters.clusters[outbound|9080|*]", istiod: absent }
    - { at: "* routes[80].virtualHosts[*:80].routes[*].decorator.operation", istiod: "*:80/*", luff: "*:9080/*" }
server-name-case:
  case: A TLS server of a Gateway has a host with capitals
  istiod: Keeps them in the filter chain's match
  luff: Writes the name in lower case, as clients send it
masked-block:
  case: A ServiceEntry's CIDR block has host bits, as in `10.1.2.3/24`
  istiod: Keeps them in the filter chain's match, where Envoy ignores them
  luff: Clears them
