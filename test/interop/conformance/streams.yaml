# gRPC, TLS and TCP routes, and TLS to backends. http.yaml describes the steps.

grpcroute-exact-method-matching:
  [grpc://gateway.test/Echo -> v1, grpc://gateway.test/EchoTwo -> v2, grpc://gateway.test/EchoThree -> unimplemented]
grpcroute-named-rule: [grpc://gateway.test/Echo -> v1, grpc://gateway.test/EchoTwo -> v2]
grpcroute-header-matching:
  - [grpc://gateway.test/Echo version=one -> v1, grpc://gateway.test/Echo version=two color=orange -> v1]
  - [grpc://gateway.test/Echo version=two -> v2, grpc://gateway.test/Echo version=two color=blue -> v2]
  - [grpc://gateway.test/Echo color=blue -> v1, grpc://gateway.test/Echo color=green -> v1]
  - [grpc://gateway.test/Echo color=red -> v2, grpc://gateway.test/Echo color=yellow -> v2]
  - [grpc://gateway.test/Echo color=orange -> unimplemented, grpc://gateway.test/Echo color=purple -> unimplemented]
  - grpc://gateway.test/Echo some-other-header=one -> unimplemented
grpcroute-listener-hostname-matching:
  - via grpcroute-listener-hostname-matching
  - [grpc://bar.com/Echo -> v1, grpc://foo.bar.com/Echo -> v2, grpc://baz.bar.com/Echo -> v3, grpc://boo.bar.com/Echo -> v3]
  - [grpc://multiple.prefixes.bar.com/Echo -> v3, grpc://multiple.prefixes.foo.com/Echo -> v3]
  - [grpc://foo.com/Echo -> unimplemented, grpc://no.matching.host/Echo -> unimplemented]
grpcroute-weight: [grpc://gateway.test/Echo -> split v1=70 v2=30]
mesh/grpcroute-weight: [grpc://echo:7070/Echo -> split v1=70 v2=30]

tlsroute-simple-same-namespace: [via gateway-tlsroute, tcps://abc.example.com -> tcp-backend >sni=abc.example.com]
tlsroute-terminate-simple-same-namespace: [via gateway-tlsroute-terminate, tcps://tls.example.com:8443 -> tcp-backend >sni=]
tlsroute-mixed-termination-same-namespace:
  - Gateway/gateway-tlsroute-mixed-termination# Accepted=True:Accepted kinds=TLSRoute routes=1
  - via gateway-tlsroute-mixed-termination
  - [tcps://tls.example.com:8883 -> tcp-backend >sni=, tcps://abc.example.com:8883 -> tcp-backend >sni=abc.example.com]
tlsroute-hostname-intersection:
  - [via gw-tlsroute-exact-hostname-x-1, https://abc.example.com/ -> tls-backend, tcps://non.matching.com -> refused]
  - [via gw-tlsroute-more-specific-wc-hostname-x-2, tcps://non.matching.com -> refused]
  - &by-name [https://abc.example.com/ -> tls-backend, https://other.example.com/ -> tls-backend-2]
  - [via gw-tlsroute-less-specific-wc-hostname-x-3, tcps://non.matching.com -> refused]
  - *by-name
  - [via gw-tlsroute-empty-hostname-x-4, tcps://non.matching.org -> refused]
  - *by-name
tlsroute-invalid-backendref-nonexistent:
  - TLSRoute/invalid-backend-ref-nonexistent Accepted=True ResolvedRefs=False:BackendNotFound
  - [via gateway-tlsroute-invalid-backend-ref-nonexistent, tcps://example.com -> refused]
tlsroute-invalid-backendref-unknown-kind:
  - TLSRoute/invalid-backend-ref-unknown-kind Accepted=True ResolvedRefs=False:InvalidKind
  - [via gateway-tlsroute-invalid-backend-ref-unknown-kind, tcps://example.com -> refused]
tlsroute-invalid-reference-grant:
  - TLSRoute/gateway-conformance-infra-test Accepted=True ResolvedRefs=False:RefNotPermitted
tlsroute-invalid-no-matching-listener-hostname:
  - TLSRoute/tlsroute-hostname-mismatch-1 Accepted=False:NoMatchingListenerHostname
  - TLSRoute/tlsroute-hostname-mismatch-2 Accepted=False:NoMatchingListenerHostname
  - [Gateway/gateway-tls-exact-hostname# routes=0, Gateway/gateway-tls-wildcard-hostname# routes=0]
tlsroute-invalid-no-matching-listener:
  - TLSRoute/tlsroute-not-allowed-protocol-http Accepted=False:NotAllowedByListeners
  - TLSRoute/tlsroute-not-allowed-protocol-https Accepted=False:NotAllowedByListeners
  - TLSRoute/tlsroute-no-matching-section-name Accepted=False:NoMatchingParent
  - [Gateway/gateway-tlsroute-http-only# routes=0, Gateway/gateway-tlsroute-https-only# routes=0]
tlsroute-listener-passthrough-supported-kinds:
  - Gateway/gateway-tlsroute-passthrough-supported-kind# ResolvedRefs=False:InvalidRouteKinds kinds=TLSRoute routes=0
tlsroute-listener-terminate-supported-kinds:
  - Gateway/gateway-tlsroute-terminate-supported# Accepted=True:Accepted kinds=TLSRoute routes=0

tcproute-parentref-attach-all:
  - [via tcp-attach-all-gateway, tcp://gateway.test:9310 -> tcp-echo-attach-all, tcp://gateway.test:9311 -> tcp-echo-attach-all]
  - [tcp://gateway.test:9312 -> tcp-echo-attach-all, tcp://gateway.test:9313 -> tcp-echo-attach-all]
tcproute-parentref-port-and-section-name:
  - [via tcp-multi-listener-gateway, tcp://gateway.test:9300 -> tcp-echo-one]
  - [tcp://gateway.test:9301 -> tcp-echo-two, tcp://gateway.test:9302 -> tcp-echo-three]
tcproute-weighted-routing: [via tcp-weighted-gateway, tcp://gateway.test:9300 -> split v1=70 v2=30]
tcproute-multiple-routes-attachment:
  - add:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TCPRoute
      metadata: { name: tcproute-attach-newer, namespace: gateway-conformance-infra }
      spec:
        parentRefs: [{ name: tcp-multi-route-attach-gateway, sectionName: tcp }]
        rules: [{ backendRefs: [{ name: tcp-attach-backend-2, port: 3000 }] }]
  - Gateway/tcp-multi-route-attach-gateway#tcp Accepted=True:Accepted kinds=TCPRoute routes=2
  - [via tcp-multi-route-attach-gateway, tcp://gateway.test:9091 -> split tcp-attach-backend-1=100]
tcproute-reference-grant:
  - TCPRoute/tcp-reference-grant Accepted=True ResolvedRefs=True
  - [via tcp-reference-grant-gateway, tcp://gateway.test:9320 -> tcp-reference-grant-backend]
  - remove: ReferenceGrant/tcp-reference-grant
  - TCPRoute/tcp-reference-grant ResolvedRefs=False:RefNotPermitted
tcproute-invalid-backendref-nonexistent:
  - TCPRoute/tcp-route-invalid-backend-ref-nonexistent ResolvedRefs=False:BackendNotFound
tcproute-invalid-cross-namespace-backend-ref:
  - TCPRoute/tcp-invalid-cross-namespace-backend-ref Accepted=True ResolvedRefs=False:RefNotPermitted
tcproute-invalid-non-tcp-listener:
  [TCPRoute/tcp-route Accepted=False:NotAllowedByListeners, Gateway/tcp-mixed-protocol-gateway# routes=0]

backendtlspolicy:
  - BackendTLSPolicy/normative-test@same-namespace Accepted=True:Accepted ResolvedRefs=True:ResolvedRefs
  - BackendTLSPolicy/normative-test@same-namespace-with-https-listener Accepted=True:Accepted ResolvedRefs=True:ResolvedRefs
  - BackendTLSPolicy/host-mismatch@same-namespace Accepted=True:Accepted ResolvedRefs=True:ResolvedRefs
  - BackendTLSPolicy/cert-mismatch@same-namespace Accepted=True:Accepted ResolvedRefs=True:ResolvedRefs
  - abc.example.com/backendtlspolicy -> tls-backend >sni=abc.example.com
  - [abc.example.com/backendtlspolicy-host-mismatch -> 503, abc.example.com/backendtlspolicy-cert-mismatch -> 503]
  - via same-namespace-with-https-listener
  - https://https-listener.org/backendtlspolicy -> tls-backend >sni=abc.example.com
  - &sound BackendTLSPolicy/reconcile-test@same-namespace Accepted=True:Accepted ResolvedRefs=True:ResolvedRefs
  - { edit: BackendTLSPolicy/reconcile-test, set: { spec.validation.caCertificateRefs.0.name: roots } }
  - &broken BackendTLSPolicy/reconcile-test@same-namespace Accepted=False:NoValidCACertificate
    ResolvedRefs=False:InvalidCACertificateRef
  - { edit: ConfigMap/tls-checks-ca-certificate, set: { metadata.name: roots } }
  - *sound
  - { edit: ConfigMap/roots, set: { data: { ca.crt: "" } } }
  - *broken
  - { edit: ConfigMap/mismatch-ca-certificate, set: { metadata.name: roots } }
  - *sound
backendtlspolicy-san:
  - [BackendTLSPolicy/san-dns@same-namespace Accepted=True:Accepted, BackendTLSPolicy/san-dns-mismatch Accepted=True]
  - [BackendTLSPolicy/san-uri@same-namespace Accepted=True:Accepted, BackendTLSPolicy/san-uri-mismatch Accepted=True]
  - [BackendTLSPolicy/multiple-sans Accepted=True:Accepted, BackendTLSPolicy/multiple-mismatch-sans Accepted=True]
  - abc.example.com/backendtlspolicy-san-dns -> tls-backend >sni=abc.example.com
  - abc.example.com/backendtlspolicy-san-uri -> tls-backend >sni=abc.example.com
  - abc.example.com/backendtlspolicy-multiple-sans -> tls-backend >sni=abc.example.com
  - [abc.example.com/backendtlspolicy-san-dns-mismatch -> 503, abc.example.com/backendtlspolicy-san-uri-mismatch -> 503]
  - abc.example.com/backendtlspolicy-multiple-mismatch-sans -> 503
backendtlspolicy-conflict-resolution:
  - BackendTLSPolicy/conflicted-without-section-name-1@same-namespace Accepted=True:Accepted
  - BackendTLSPolicy/conflicted-without-section-name-2@same-namespace Accepted=False:Conflicted
  - BackendTLSPolicy/conflicted-with-section-name-1@same-namespace Accepted=True:Accepted
  - BackendTLSPolicy/conflicted-with-section-name-2@same-namespace Accepted=False:Conflicted
  - BackendTLSPolicy/not-conflicted-with-section-name@same-namespace Accepted=True:Accepted
  - BackendTLSPolicy/not-conflicted-without-section-name@same-namespace Accepted=True:Accepted
  - abc.example.com/backendtlspolicy-conflicted-without-section-name -> tls-backend >sni=other.example.com
  - abc.example.com/backendtlspolicy-conflicted-with-section-name -> tls-backend >sni=other.example.com
  - abc.example.com/backendtlspolicy-not-conflicted-with-section-name -> tls-backend >sni=other.example.com
  - abc.example.com/backendtlspolicy-not-conflicted-without-section-name -> tls-backend >sni=abc.example.com
backendtlspolicy-invalid-ca-certificate-ref:
  - HTTPRoute/backendtlspolicy-invalid-ca-certificate-ref Accepted=True
  - BackendTLSPolicy/nonexistent-ca-certificate-ref@same-namespace Accepted=False:NoValidCACertificate
    ResolvedRefs=False:InvalidCACertificateRef
  - BackendTLSPolicy/malformed-ca-certificate-ref@same-namespace Accepted=False:NoValidCACertificate
    ResolvedRefs=False:InvalidCACertificateRef
  - abc.example.com/backendtlspolicy-nonexistent-ca-certificate-ref -> 500|502|503
  - abc.example.com/backendtlspolicy-malformed-ca-certificate-ref -> 500|502|503
backendtlspolicy-invalid-kind:
  - HTTPRoute/backendtlspolicy-invalid-kind-test Accepted=True
  - BackendTLSPolicy/invalid-kind@same-namespace Accepted=False:NoValidCACertificate ResolvedRefs=False:InvalidKind
  - abc.example.com/backendtlspolicy-invalid-kind -> 500|502|503
backendtlspolicy-observed-generation-bump:
  - { edit: BackendTLSPolicy/observed-generation-bump, set: { spec.validation.hostname: foo.example.com } }
  - BackendTLSPolicy/observed-generation-bump@same-namespace Accepted=True
