# Gateways, their classes and ListenerSets. http.yaml describes the steps.

gatewayclass-observed-generation-bump:
  - { edit: GatewayClass/gatewayclass-observed-generation-bump, set: { spec.description: new } }
  - GatewayClass/gatewayclass-observed-generation-bump Accepted=True
gateway-observed-generation-bump:
  - edit: Gateway/gateway-observed-generation-bump
    set:
      spec.listeners.1:
        { name: alternate, hostname: foo.com, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }
  - Gateway/gateway-observed-generation-bump Accepted=True Programmed=True
gateway-modify-listeners:
  - edit: Gateway/gateway-add-listener
    set:
      spec.listeners.1:
        { name: http, hostname: data.test.com, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }
  - "Gateway/gateway-add-listener listeners=http,https"
  - Gateway/gateway-add-listener# ok kinds=HTTPRoute routes=1
  - { edit: Gateway/gateway-remove-listener, set: { spec.listeners.0: null } }
  - [Gateway/gateway-remove-listener listeners=http, Gateway/gateway-remove-listener# ok kinds=HTTPRoute routes=1]
gateway-with-attached-routes:
  - Gateway/gateway-with-one-attached-route#http ok kinds=HTTPRoute routes=1
  - Gateway/gateway-with-two-attached-routes#http ok kinds=HTTPRoute routes=2
  - HTTPRoute/http-route-not-accepted Accepted=False:NoMatchingListenerHostname
  - Gateway/unresolved-gateway-with-one-attached-unresolved-route#tls Programmed=False ResolvedRefs=False
    kinds=HTTPRoute routes=1
  - HTTPRoute/http-route-4 ResolvedRefs=False
gateway-with-attached-routes-with-port-8080:
  - Gateway/gateway-with-two-listeners-and-one-attached-route#http-unattached ok kinds=HTTPRoute routes=0
  - Gateway/gateway-with-two-listeners-and-one-attached-route#http ok kinds=HTTPRoute routes=1
gateway-optional-address-value: [Gateway/gateway-without-address-value Accepted=True Programmed=True address=*]
gateway-static-addresses:
  - Gateway/gateway-static-addresses Accepted=False:UnsupportedAddress
  - { edit: Gateway/gateway-static-addresses, set: { spec.addresses.0: null } }
  - Gateway/gateway-static-addresses Accepted=True:Accepted Programmed=False:AddressNotUsable
  - { edit: Gateway/gateway-static-addresses, set: { spec.addresses.0: null } }
  - Gateway/gateway-static-addresses Accepted=True:Accepted Programmed=True:Programmed
    address=infra-backend-v1.gateway-conformance-infra.svc.cluster.local
  - Gateway/gateway-static-addresses#http ok kinds=HTTPRoute routes=0
gateway-invalid-parameters-ref: [Gateway/gateway-invalid-parameters-ref Accepted=False:InvalidParameters]
gateway-invalid-listeners-unsupported-protocol:
  - Gateway/gateway-only-unsupported-protocols Accepted=False:ListenersNotValid
  - Gateway/gateway-only-unsupported-protocols#invalid Accepted=False:UnsupportedProtocol kinds= routes=0
  - Gateway/gateway-supported-and-unsupported-protocols Accepted=True:ListenersNotValid
  - Gateway/gateway-supported-and-unsupported-protocols#http Accepted=True:Accepted kinds=HTTPRoute routes=0
  - Gateway/gateway-supported-and-unsupported-protocols#invalid Accepted=False:UnsupportedProtocol kinds= routes=0
gateway-invalid-route-kind:
  - Gateway/gateway-only-invalid-route-kind#http ResolvedRefs=False:InvalidRouteKinds kinds= routes=0
  - Gateway/gateway-supported-and-invalid-route-kind#http ResolvedRefs=False:InvalidRouteKinds kinds=HTTPRoute routes=0
gateway-invalid-tls-configuration:
  - Gateway/gateway-certificate-nonexistent-secret#https ResolvedRefs=False:InvalidCertificateRef kinds=HTTPRoute routes=0
  - Gateway/gateway-certificate-unsupported-group#https ResolvedRefs=False:InvalidCertificateRef kinds=HTTPRoute routes=0
  - Gateway/gateway-certificate-unsupported-kind#https ResolvedRefs=False:InvalidCertificateRef kinds=HTTPRoute routes=0
  - Gateway/gateway-certificate-malformed-secret#https ResolvedRefs=False:InvalidCertificateRef kinds=HTTPRoute routes=0
gateway-secret-invalid-reference-grant:
  - Gateway/gateway-secret-invalid-reference-grant#https ResolvedRefs=False:RefNotPermitted kinds=HTTPRoute routes=0
gateway-secret-missing-reference-grant:
  - Gateway/gateway-secret-missing-reference-grant#https ResolvedRefs=False:RefNotPermitted kinds=HTTPRoute routes=0
gateway-secret-reference-grant-all-in-namespace:
  - Gateway/gateway-secret-reference-grant-all-in-namespace#https ok Programmed=True:Programmed kinds=HTTPRoute routes=0
gateway-secret-reference-grant-specific:
  - Gateway/gateway-secret-reference-grant-specific#https ok Programmed=True:Programmed kinds=HTTPRoute routes=0

gateway-http-listener-isolation:
  - via http-listener-isolation
  - &isolation
    - bar.com/empty-hostname -> v1
    - bar.com/wildcard-example-com -> 404
    - bar.com/wildcard-foo-example-com -> 404
    - bar.com/abc-foo-example-com -> 404
    - bar.example.com/empty-hostname -> 404
    - bar.example.com/wildcard-example-com -> v1
    - bar.example.com/wildcard-foo-example-com -> 404
    - bar.example.com/abc-foo-example-com -> 404
    - bar.foo.example.com/empty-hostname -> 404
    - bar.foo.example.com/wildcard-example-com -> 404
    - bar.foo.example.com/wildcard-foo-example-com -> v1
    - bar.foo.example.com/abc-foo-example-com -> 404
    - abc.foo.example.com/empty-hostname -> 404
    - abc.foo.example.com/wildcard-example-com -> 404
    - abc.foo.example.com/wildcard-foo-example-com -> 404
    - abc.foo.example.com/abc-foo-example-com -> v1
gateway-http-listener-isolation-with-hostname-intersection:
  [via http-listener-isolation-with-hostname-intersection, *isolation]

gateway-with-clientcertificate-validation:
  - via client-validation-default
  - [https://example.org/ cert=default -> v1, https://example.org/ cert=per-port -> refused]
  - [https://second-example.org:8443/ cert=per-port -> v2, https://second-example.org:8443/ cert=default -> refused]
gateway-with-clientcertificate-validation-insecure-fallback:
  - Gateway/client-validation-insecure-fallback InsecureFrontendValidationMode=True:ConfigurationChanged
  - via client-validation-insecure-fallback
  - [https://example.org/ cert=default -> v1, https://example.org/ cert=per-port -> v1, https://example.org/ -> v1]
  - [https://second-example.org:8443/ cert=per-port -> v2, https://second-example.org:8443/ cert=default -> v2]
  - https://second-example.org:8443/ -> v2
gateway-with-invalid-clientcertificate-validation:
  # Its parent is not in the manifest.
  - HTTPRoute/misconfigured-client-certificate-validation-https-test parents=
  - Gateway/gateway-with-invalid-client-cert-validation#https ok
  - Gateway/gateway-with-invalid-client-cert-validation#https-unresolved ResolvedRefs=False:InvalidCACertificateRef
    Accepted=False:NoValidCACertificate Programmed=False
  - Gateway/gateway-with-invalid-client-cert-validation#https-invalid-kind ResolvedRefs=False:InvalidCACertificateKind
    Accepted=False:NoValidCACertificate Programmed=False
  - Gateway/gateway-with-invalid-client-cert-validation#https-grant-missing ResolvedRefs=False:RefNotPermitted
    Accepted=False:NoValidCACertificate Programmed=False
gateway-invalid-default-frontend-client-certificate-validation:
  - Gateway/invalid-default-client-validation-config#http ok
  - Gateway/invalid-default-client-validation-config#https ResolvedRefs=False:InvalidCACertificateRef
    Accepted=False:NoValidCACertificate Programmed=False
  - [via invalid-default-client-validation-config, example.org/ -> v1, https://example.org/ -> refused]

listenerset-default-not-allowed:
  - Gateway/gateway-default-does-not-allow-listenerset Accepted=True sets=0
  - ListenerSet/listenerset-default-not-allowed Accepted=False:NotAllowed Programmed=False:NotAllowed
listenerset-allowed-namespace-none:
  - Gateway/gateway-does-not-allow-listenerset Accepted=True sets=0
  - ListenerSet/listenerset-not-allowed Accepted=False:NotAllowed Programmed=False:NotAllowed
listenerset-allowed-namespace-same:
  - Gateway/gateway-allows-listenerset-in-same-namespace Accepted=True sets=1
  - ListenerSet/listenerset-in-same-namespace Accepted=True:Accepted Programmed=True:Programmed
  - ListenerSet/listenerset-in-same-namespace# ok
  - ListenerSet/listenerset-in-different-namespace Accepted=False:NotAllowed Programmed=False:NotAllowed
listenerset-allowed-namespace-selector:
  - Gateway/gateway-allows-listenerset-in-selected-namespace Accepted=True sets=1
  - ListenerSet/listenerset-in-selected-namespace Accepted=True:Accepted Programmed=True:Programmed
  - ListenerSet/listenerset-in-selected-namespace# ok
  - ListenerSet/listenerset-not-in-selected-namespace Accepted=False:NotAllowed Programmed=False:NotAllowed
listenerset-allowed-routes-supported-kinds:
  - Gateway/gateway-with-listener-sets-test-supported-route-kinds Accepted=True
  - ListenerSet/listenerset-test-allowed-routes-supported-kinds#listener-set-listener-allowed-routes-tls-only
    ResolvedRefs=False:InvalidRouteKinds
listenerset-allowed-routes-namespaces:
  - Gateway/gateway-with-listener-sets-test-allowed-routes Accepted=True sets=2
  - ListenerSet/listenerset-test-allowed-routes-namespaces#listener-set-listener-allowed-routes-all ok routes=3
  - ListenerSet/listenerset-test-allowed-routes-namespaces#listener-set-listener-allowed-routes-same ok routes=1
  - ListenerSet/listenerset-test-allowed-routes-namespaces#listener-set-listener-allowed-routes-selector ok routes=1
  - ListenerSet/listenerset-test-allowed-routes-cross-ns# ok kinds=HTTPRoute routes=1
  - HTTPRoute/route-in-gateway-namespace Accepted=False:NotAllowedByListeners
  - via gateway-with-listener-sets-test-allowed-routes
  - listener-set-listener-allowed-routes-all.com/route-in-same-namespace -> v1
  - listener-set-listener-allowed-routes-all.com/route-in-selected-namespace -> v2
  - listener-set-listener-allowed-routes-all.com/route-not-in-selected-namespace -> v3
  - listener-set-listener-allowed-routes-same.com/route-in-same-namespace -> v1
  - listener-set-listener-allowed-routes-same.com/route-in-selected-namespace -> 404
  - listener-set-listener-allowed-routes-same.com/route-not-in-selected-namespace -> 404
  - listener-set-listener-allowed-routes-selector.com/route-in-same-namespace -> 404
  - listener-set-listener-allowed-routes-selector.com/route-in-selected-namespace -> v2
  - listener-set-listener-allowed-routes-selector.com/route-not-in-selected-namespace -> 404
  - listener-set-listener-allowed-routes-cross-ns-same.com/route-in-listenerset-namespace -> v1
  - listener-set-listener-allowed-routes-cross-ns-same.com/route-in-gateway-namespace -> 404
listenerset-dual-parentref-independence:
  - [Gateway/gateway-dual-parentref Accepted=True sets=1, ListenerSet/ls-dual-parentref# ok kinds=HTTPRoute routes=2]
  - HTTPRoute/route-dual-parentref-one@gateway-dual-parentref Accepted=False:NoMatchingParent
  - HTTPRoute/route-dual-parentref-one@ls-dual-parentref Accepted=True
  - [via gateway-dual-parentref, gw-dual.com/dualboth -> v1, ls-dual.com/dualboth -> v1]
  - [ls-dual.com/dualone -> v2, gw-dual.com/dualone -> 404]
listenerset-gateway-parent-section-name-not-found:
  - [Gateway/gateway-section-name Accepted=True sets=1, HTTPRoute/route-via-gateway Accepted=False:NoMatchingParent]
  - [via gateway-section-name, ls-section-name.com/goodsection -> v1, gw-section.com/badsection -> 404]
listenerset-route-status-scoped-to-parentref:
  - [Gateway/gateway-parentref Accepted=True sets=1, ListenerSet/listenerset-parentref# ok kinds=HTTPRoute routes=1]
  - [HTTPRoute/route-parentref-gwonly parents=gateway-parentref, HTTPRoute/route-parentref-gwonly Accepted=True]
  - [HTTPRoute/route-parentref-lsonly parents=listenerset-parentref, HTTPRoute/route-parentref-lsonly Accepted=True]
listenerset-reference-grant:
  - Gateway/gateway-with-listener-sets-test-reference-grant Accepted=True
  - ListenerSet/listenerset-with-reference-grant Accepted=True Programmed=True
  - ListenerSet/listenerset-with-reference-grant# ResolvedRefs=True
  - ListenerSet/listenerset-without-reference-grant Accepted=False:ListenersNotValid Programmed=False:ListenersNotValid
  - ListenerSet/listenerset-without-reference-grant# ResolvedRefs=False:RefNotPermitted
listenerset-hostname-conflict:
  - Gateway/gateway-with-listenerset-hostname-conflict Accepted=True sets=2
  - Gateway/gateway-with-listenerset-hostname-conflict# ok
  - ListenerSet/listenerset-with-hostname-conflict-with-gateway-1 Accepted=True Programmed=True:Programmed
  - ListenerSet/listenerset-with-hostname-conflict-with-gateway-1#listener-set-1-listener ok
  - ListenerSet/listenerset-with-hostname-conflict-with-gateway-1#hostname-conflict-with-listener-set-listener ok
  - ListenerSet/listenerset-with-hostname-conflict-with-gateway-1#hostname-conflict-with-gateway-listener
    Accepted=False:HostnameConflict Programmed=False:HostnameConflict Conflicted=True:HostnameConflict
  - ListenerSet/listenerset-with-hostname-conflict-with-gateway-2
    Accepted=False:ListenersNotValid Programmed=False:ListenersNotValid
  - ListenerSet/listenerset-with-hostname-conflict-with-gateway-2#hostname-conflict-with-gateway-listener
    Accepted=False:HostnameConflict Programmed=False:HostnameConflict Conflicted=True:HostnameConflict
  - ListenerSet/listenerset-with-hostname-conflict-with-listener-set-1 Accepted=True Programmed=True:Programmed
  - ListenerSet/listenerset-with-hostname-conflict-with-listener-set-1#listener-set-2-listener ok
  - ListenerSet/listenerset-with-hostname-conflict-with-listener-set-1#hostname-conflict-with-listener-set-listener
    Accepted=False:HostnameConflict Programmed=False:HostnameConflict Conflicted=True:HostnameConflict
  - ListenerSet/listenerset-with-hostname-conflict-with-listener-set-2
    Accepted=False:ListenersNotValid Programmed=False:ListenersNotValid
  - ListenerSet/listenerset-with-hostname-conflict-with-listener-set-2#hostname-conflict-with-listener-set-listener
    Accepted=False:HostnameConflict Programmed=False:HostnameConflict Conflicted=True:HostnameConflict
listenerset-protocol-conflict:
  - Gateway/gateway-with-listenerset-protocol-conflict Accepted=True sets=2
  - Gateway/gateway-with-listenerset-protocol-conflict# ok
  - ListenerSet/listenerset-with-protocol-conflict-with-gateway-1 Accepted=True Programmed=True:Programmed
  - ListenerSet/listenerset-with-protocol-conflict-with-gateway-1#listener-set-1-listener ok
  - ListenerSet/listenerset-with-protocol-conflict-with-gateway-1#protocol-conflict-with-listener-set-listener ok
  - ListenerSet/listenerset-with-protocol-conflict-with-gateway-1#protocol-conflict-with-gateway-listener
    Accepted=False:ProtocolConflict Programmed=False:ProtocolConflict Conflicted=True:ProtocolConflict
  - ListenerSet/listenerset-with-protocol-conflict-with-gateway-2
    Accepted=False:ListenersNotValid Programmed=False:ListenersNotValid
  - ListenerSet/listenerset-with-protocol-conflict-with-gateway-2#protocol-conflict-with-gateway-listener
    Accepted=False:ProtocolConflict Programmed=False:ProtocolConflict Conflicted=True:ProtocolConflict
  - ListenerSet/listenerset-with-protocol-conflict-with-listener-set-1 Accepted=True Programmed=True:Programmed
  - ListenerSet/listenerset-with-protocol-conflict-with-listener-set-1#listener-set-2-listener ok
  - ListenerSet/listenerset-with-protocol-conflict-with-listener-set-1#protocol-conflict-with-listener-set-listener
    Accepted=False:ProtocolConflict Programmed=False:ProtocolConflict Conflicted=True:ProtocolConflict
  - ListenerSet/listenerset-with-protocol-conflict-with-listener-set-2
    Accepted=False:ListenersNotValid Programmed=False:ListenersNotValid
  - ListenerSet/listenerset-with-protocol-conflict-with-listener-set-2#protocol-conflict-with-listener-set-listener
    Accepted=False:ProtocolConflict Programmed=False:ProtocolConflict Conflicted=True:ProtocolConflict
listenerset-http-routing:
  - Gateway/gateway-with-listener-sets-http-routing Accepted=True sets=2
  - ListenerSet/listener-set-http-routing-1#listener-set-http-routing-1-listener-1 ok kinds=HTTPRoute routes=3
  - ListenerSet/listener-set-http-routing-1#listener-set-http-routing-1-listener-2 ok kinds=HTTPRoute routes=2
  - ListenerSet/listener-set-http-routing-2# ok kinds=HTTPRoute routes=2
  - via gateway-with-listener-sets-http-routing
  - gateway-listener-1.com/route -> v1
  - gateway-listener-2.com/route -> v1
  - listener-set-http-routing-1-listener-1.com/route -> v1
  - listener-set-http-routing-1-listener-2.com/route -> v1
  - listener-set-http-routing-2-listener-1.com/route -> v1
  - listener-set-http-routing-2-listener-2.com/route -> v1
  - gateway-listener-1.com/gateway-route -> v2
  - gateway-listener-2.com/gateway-route -> v2
  - listener-set-http-routing-1-listener-1.com/gateway-route -> 404
  - listener-set-http-routing-1-listener-2.com/gateway-route -> 404
  - listener-set-http-routing-2-listener-1.com/gateway-route -> 404
  - listener-set-http-routing-2-listener-2.com/gateway-route -> 404
  - gateway-listener-1.com/gateway-section-route -> v3
  - gateway-listener-2.com/gateway-section-route -> 404
  - listener-set-http-routing-1-listener-1.com/gateway-section-route -> 404
  - listener-set-http-routing-1-listener-2.com/gateway-section-route -> 404
  - listener-set-http-routing-2-listener-1.com/gateway-section-route -> 404
  - listener-set-http-routing-2-listener-2.com/gateway-section-route -> 404
  - gateway-listener-1.com/listener-set-http-routing-1-route -> 404
  - gateway-listener-2.com/listener-set-http-routing-1-route -> 404
  - listener-set-http-routing-1-listener-1.com/listener-set-http-routing-1-route -> v2
  - listener-set-http-routing-1-listener-2.com/listener-set-http-routing-1-route -> v2
  - listener-set-http-routing-2-listener-1.com/listener-set-http-routing-1-route -> 404
  - listener-set-http-routing-2-listener-2.com/listener-set-http-routing-1-route -> 404
  - gateway-listener-1.com/listener-set-http-routing-1-section-route -> 404
  - gateway-listener-2.com/listener-set-http-routing-1-section-route -> 404
  - listener-set-http-routing-1-listener-1.com/listener-set-http-routing-1-section-route -> v3
  - listener-set-http-routing-1-listener-2.com/listener-set-http-routing-1-section-route -> 404
  - listener-set-http-routing-2-listener-1.com/listener-set-http-routing-1-section-route -> 404
  - listener-set-http-routing-2-listener-2.com/listener-set-http-routing-1-section-route -> 404
  - gateway-listener-1.com/listener-set-http-routing-2-route -> 404
  - gateway-listener-2.com/listener-set-http-routing-2-route -> 404
  - listener-set-http-routing-1-listener-1.com/listener-set-http-routing-2-route -> 404
  - listener-set-http-routing-1-listener-2.com/listener-set-http-routing-2-route -> 404
  - listener-set-http-routing-2-listener-1.com/listener-set-http-routing-2-route -> v2
  - listener-set-http-routing-2-listener-2.com/listener-set-http-routing-2-route -> v2
