# Where Luff differs from istiod on purpose. Each is a row of docs/compatibility.md: `npm run parity -- --table`.
# A scenario cites one by its key. `everywhere` holds for all scenarios.
# `effect` is `none`, or why it may change a destination, TLS or a verdict: see EFFECTS in parity/known.ts.
inbound-passthrough-statistics:
  case: "`InboundPassthroughCluster`"
  istiod: Counts its statistics under `PassthroughCluster`
  luff: Counts them under its own name
  effect: none
  everywhere:
    - { at: "* clusters[InboundPassthroughCluster].altStatName", istiod: "PassthroughCluster;", luff: "InboundPassthroughCluster;" }
tags-without-tracer:
  case: A proxy with no tracing provider, and no tracer in its ProxyConfig
  istiod: Sends span tags that name the workload, though no span is made
  luff: Sends the sampling rates alone, so that workloads share listeners
  effect: none
  everywhere:
    - { at: "* listeners*.tracing.customTags", luff: absent }
entry-health:
  case: Endpoints of a ServiceEntry
  istiod: Have no health status
  luff: Are marked healthy
  effect: none
  everywhere:
    - { at: "* *.lbEndpoints[*].healthStatus", istiod: absent, luff: HEALTHY }
tcp-stat-patterns:
  case: MeshConfig's patterns for statistics, on a TCP filter
  istiod: Leaves out the port's name or the target port, and applies the inbound pattern to traffic for no service
  luff: Fills in every variable, and only for a service's traffic
  effect: none
wasm-version:
  case: The version by which pilot-agent knows to pull a Wasm module again
  istiod: The resource's `resourceVersion`
  luff: A hash of its spec, which is the same from files, the API and any cluster
  effect: none
  everywhere:
    - { at: "* extensions*.keyValues.ISTIO_META_WASM_PLUGIN_RESOURCE_VERSION" }
hidden-collector:
  case: A Sidecar or `exportTo` hides the service of a log, tracing or authorization provider
  istiod: Names a cluster that the proxy lacks, so Envoy drops the data, fails the check or refuses the listener
  luff: Sends that cluster too
  effect: 53701
ignored-server-tls:
  case: A Gateway's certificate pins, without `credentialName`
  istiod: Accepts and ignores them
  luff: Enforces them
  effect: 61771
qualified-redirect:
  case: "`httpsRedirect` for a `namespace/host` that has no route"
  istiod: Takes the namespace for part of the domain, and so answers 404
  luff: Redirects
  effect: 32033
ingress-later-tls:
  case: Several Ingresses have paths for a host, and its certificate is not the oldest one's
  istiod: Answers 404 over HTTPS
  luff: Serves the paths
  effect: 24385
http-proxy-ports:
  case: A request to a sidecar's HTTP proxy or HTTP Unix socket names a port other than 80
  istiod: Has Envoy ignore the port, so the request goes to the host's port 80, or is unknown traffic
  luff: Routes it to the port that it names
  effect: 48763
whole-percents:
  case: A fault or mirror has a deprecated whole-number percent, or a fault has no percentage
  istiod: Writes the share in hundredths, or leaves it out
  luff: Writes the same share in millionths
  effect: none
subnet-chain-metadata:
  case: A TCP route matches `destinationSubnets`
  istiod: Does not name the VirtualService in the filter chain's metadata
  luff: Names it, as for any other route
  effect: none
entry-address-domains:
  case: A ServiceEntry with an HTTP port has several addresses, or has one and shares its host with a Service
  istiod: Knows one of them as a Host header
  luff: Knows them all
  effect: 58692
filter-after-terminal:
  case: An EnvoyFilter adds a filter after the router or another terminal filter
  istiod: Sends it there, and Envoy refuses the listener. Ignores `filterClass`
  luff: Puts it beside the filters of its `filterClass`, or else just before the terminal filter, with a warning
  effect: refused
unsound-patch:
  case: An EnvoyFilter patch repeats a domain or a chain's match, leaves no chain or no terminal filter, or contradicts a cluster's type
  istiod: Applies it, and Envoy refuses the resource
  luff: Leaves that patch out of that resource, with a warning
  effect: refused
backend-hostname:
  case: A BackendTLSPolicy without `subjectAltNames`
  istiod: Accepts any certificate from the CA, even a public one
  luff: Demands one for `hostname`, as the API specifies
  effect: specified
block-as-domain:
  case: A ServiceEntry with an HTTP port has a CIDR block for an address
  istiod: Lists the block among its domains, where no Host header can match it
  luff: Leaves it out
  effect: none
emptied-localities:
  case: No endpoint of a locality takes the mesh's TLS, in a cluster for `AUTO_PASSTHROUGH`
  istiod: Lists the locality with no endpoints
  luff: Leaves it out
  effect: none
other-family-listeners:
  case: A Service has no address in the proxy's IP family
  istiod: Has a listener for it, which no connection can reach
  luff: Has none
  effect: none
single-stack-caller:
  case: A proxy with one IP family calls a dual-stack Service
  istiod: Lists each pod's addresses of both families
  luff: Lists only the one that the proxy can reach
  effect: none
listener-per-address:
  case: A dual-stack proxy dials a TCP port of a service with two addresses
  istiod: Has one listener, with an additional address
  luff: Has one for each address, so that a clash with another service is settled address by address
  effect: 52847
only-port:
  case: A route names a backend without a port, and the backend's only port is not the one dialled
  istiod: Names a cluster that does not exist
  luff: Uses the backend's only port, as Istio documents
  effect: 34171
  everywhere:
    - { at: "* routes[80].virtualHosts[*:80].routes[*].route.cluster", istiod: "outbound|80|*", luff: "outbound|9080|*" }
    - { at: "* routes[80].virtualHosts[*:80].routes[*].route.weightedClusters.clusters[outbound|80|*]", luff: absent }
    - { at: "* routes[80].virtualHosts[*:80].routes[*].route.weightedClusters.clusters[outbound|9080|*]", istiod: absent }
    - { at: "* routes[80].virtualHosts[*:80].routes[*].decorator.operation", istiod: "*:80/*", luff: "*:9080/*" }
server-name-case:
  case: A TLS server of a Gateway has a host with capitals
  istiod: Keeps them in the filter chain's match
  luff: Writes the name in lower case, as clients send it
  effect: 45719
masked-block:
  case: A ServiceEntry's CIDR block has host bits, as in `10.1.2.3/24`
  istiod: Keeps them in the filter chain's match, where Envoy ignores them
  luff: Clears them
  effect: none
lost-hash-key:
  case: A route gives no port for a backend that has `consistentHash` on one, or reaches it through an ExternalName
  istiod: Gives the route no key, so the cluster picks at random
  luff: Gives it the cluster's key
  effect: 41257
entry-names-replaced:
  case: A rule originates TLS with no `sni` or `subjectAltNames`, to an HTTP port of a ServiceEntry that has `subjectAltNames`
  istiod: Has Envoy check the request's host in their place
  luff: Checks the entry's names
  effect: unchecked
unselected-credential:
  case: A DestinationRule with a `credentialName` reaches a sidecar that it does not select
  istiod: Sends plaintext
  luff: Sends nothing
  effect: 31738
session-label:
  case: A Service has the label `istio.io/persistent-session`
  istiod: Readies its cluster for a session filter, which is off by default
  luff: Keeps no sessions either, and warns
  effect: none
workload-peer-mode:
  case: A workload's PeerAuthentication enables mutual TLS where its namespace disables it, or disables it behind a headless Service
  istiod: Has callers go by the namespace's mode, even where the workload refuses that
  luff: Reaches each workload as its own policy says
  effect: 56084
backend-policy-dropped:
  case: A BackendTLSPolicy's Service also has a DestinationRule with a `workloadSelector` or an `exportTo`
  istiod: Leaves the policy out for that rule's callers
  luff: Applies it beneath the rule
  effect: specified
root-prefix:
  case: A Gateway API rule replaces the prefix `/`, or redirects a prefix to `/`
  istiod: Loses or doubles the slash, as in `/xa` or `//a`
  luff: Replaces whole segments
  effect: specified
route-cache:
  case: An authorization provider's `clearRouteCache`
  istiod: Accepts and ignores it
  luff: Routes the request again after the check
  effect: 61558
method-alternatives:
  case: A GRPCRoute's pattern for a service or method has a vertical bar
  istiod: Lets it split the whole path, so the other alternatives match nothing
  luff: Keeps it to that name
  effect: specified
lone-percent:
  case: A Gateway API header value has a `%` that opens no variable
  istiod: Sends it as it is, and Envoy refuses the route table
  luff: Escapes it
  effect: refused
consumer-streams:
  case: A TCPRoute or TLSRoute is attached to another namespace's Service
  istiod: Applies it to callers in every namespace
  luff: Applies it to callers in its own
  effect: specified
terminated-names:
  case: TLSRoutes are attached to a listener that ends TLS
  istiod: Sends all the listener's server names by one route
  luff: Sends each by the route that has it among its `hostnames`
  effect: specified
ztunnel-certificate-tests:
  case: An AuthorizationPolicy for ztunnel tests `trustDomains`, or has `source.trustDomain` or `source.serviceAccount` under `when`
  istiod: Skips the test under `from`, and under `when` never matches the rule
  luff: Makes the test, as for a sidecar
  effect: unchecked
ztunnel-domain-aliases:
  case: A principal in a policy for ztunnel, where the mesh has aliases or a trust domain other than `cluster.local`
  istiod: Matches it only as written
  luff: Matches it under each of the mesh's trust domains, as for a sidecar
  effect: 58511
ztunnel-host-bits:
  case: A block such as `10.0.0.9/24` in a policy for ztunnel
  istiod: Sends it as written
  luff: Sends the same block as `10.0.0.0/24`
  effect: none
ztunnel-strict-ports:
  case: A permissive ambient workload has a STRICT port, in a STRICT mesh
  istiod: Accepts plaintext on that port
  luff: Refuses it, as for a sidecar
  effect: 54146
ztunnel-open-ports:
  case: An ambient workload inherits STRICT, and has only DISABLE ports, or inherits it past a namespace's policy that sets no mode
  istiod: Refuses plaintext on every port in the first case, and accepts it on every port in the second
  luff: Accepts it on just the ports that are not STRICT, as for a sidecar
  effect: 53884
ztunnel-empty-selector:
  case: A PeerAuthentication has a selector with no labels
  istiod: Does not let ambient workloads inherit it from the root namespace, so STRICT demands no certificate of their callers
  luff: Takes it for a policy without a selector, as for a sidecar
  effect: unchecked
waypoint-direct-responses:
  case: A waypoint's route table that a VirtualService or HTTPRoute fills
  istiod: Keeps Envoy's limit of 4 KiB on a direct response, so that a larger one costs the whole listener
  luff: Allows 1 MiB, as in a sidecar
  effect: refused
  everywhere:
    - { at: "* listeners[main_internal]*.routeConfig.maxDirectResponseBodySizeBytes", istiod: absent, luff: 1048576 }
waypoint-headless-match:
  case: A headless Service, or a ServiceEntry with no address, uses a waypoint
  istiod: Matches its chains at the address 0.0.0.0, which no one dials
  luff: Matches them at no address
  effect: none
waypoint-shared-port:
  case: A waypoint's services use one port number for HTTP and for TCP
  istiod: Sniffs the port, though no chain depends on it, so a protocol whose server speaks first times out
  luff: Does not sniff it
  effect: broken
waypoint-telemetry-targets:
  case: A Telemetry targets the class of waypoints, or a waypoint that serves another namespace
  istiod: Looks for it only in each service's own namespace, and so misses it
  luff: Applies it
  effect: none
waypoint-missing-clusters:
  case: A waypoint's route leads to an ExternalName Service, or from a wildcard host to a service that it does not serve
  istiod: Sends the route and no cluster, so the requests fail
  luff: Sends the cluster that a sidecar would use
  effect: broken
waypoint-entry-names:
  case: A waypoint originates TLS to a ServiceEntry that lists `subjectAltNames`
  istiod: Ignores them
  luff: Checks them, as a sidecar does
  effect: unchecked
ztunnel-udp-ports:
  case: A Service's UDP and SCTP ports, for ztunnel, which captures only TCP
  istiod: Lists them as it does TCP ports
  luff: Leaves them out
  effect: none
ztunnel-redis-port:
  case: A Redis port's `appProtocol`, which ztunnel does not read
  istiod: Leaves it unknown
  luff: Says TCP
  effect: none
tunnelled-source-address:
  case: "`ipBlocks` or `source.ip` in a policy, for a connection out of an HBONE tunnel at a sidecar or a waypoint"
  istiod: Compares them with the internal listener's own peer, which is no IP address, so a DENY lets everyone in
  luff: Compares them with the address of the tunnel's caller
  effect: unenforced
tunnel-forwarded-for:
  case: The request that opens an HBONE tunnel has an `X-Forwarded-For` header
  istiod: Takes that for the caller's address
  luff: Takes the address of the connection, so that no caller can evade `ipBlocks`
  effect: unenforced
  everywhere:
    - { at: "* listeners[connect_terminate]*.inlineString", istiod: "%DOWNSTREAM_REMOTE_ADDRESS%", luff: "%DOWNSTREAM_DIRECT_REMOTE_ADDRESS%" }
waypoint-double-tunnels:
  case: A waypoint in a mesh of one network
  istiod: Sends listeners and clusters for tunnels to other networks, which no endpoint uses
  luff: Leaves them out
  effect: none
  everywhere:
    - { at: "* *[inner_connect_originate]", luff: absent }
    - { at: "* *[outer_connect_originate]", luff: absent }
waypoint-server-prefix:
  case: The names that a waypoint accepts from the far end of a tunnel
  istiod: Lists its own namespace beside the trust domain, which covers that
  luff: Lists the trust domains alone
  effect: none
  everywhere:
    - { at: "* clusters[connect_originate]*.matchTypedSubjectAltNames[spiffe://*/sa/ URI]", luff: absent }
waypoint-entry-addresses:
  case: A ServiceEntry with several addresses uses a waypoint
  istiod: Matches one of them, and closes connections to the rest
  luff: Matches them all
  effect: broken
