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
    - { at: "* clusters[*].defaultValidationContext.matchSubjectAltNames", istiod: absent, luff: [{ prefix: "spiffe://cluster.local/" }] }
tags-without-tracer:
  case: A proxy with no tracing provider, and no tracer in its ProxyConfig
  istiod: Sends span tags that name the workload, though no span is made
  luff: Sends the sampling rates alone, so that workloads share listeners
  everywhere:
    - { at: "* listeners*.tracing.customTags", luff: absent }
