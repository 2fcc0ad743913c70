# What each manifest of the suite should give, by the manifest's name. A step is one of:
#
#   via NAME                  Requests go to this Gateway (at first, same-namespace), or from this pod of the mesh.
#   KIND/NAME FACT...         A status: of the resource, its #LISTENER, or its @PARENT. A fact is TYPE=STATUS[:REASON];
#                             ok, for Accepted, Programmed and ResolvedRefs; or routes, sets, kinds, listeners, parents
#                             or address. A route that no step names must be Accepted, with ResolvedRefs.
#   { add | edit | remove }   A change.
#   [METHOD] URL [NAME=VALUE...] -> OUTCOME [NAME=VALUE...]
#                             Before the arrow: request headers, cert= for a client certificate, and <NAME for a header
#                             that the backend answers with. The outcome is a pod, a status, refused or unimplemented.
#                             After it: response headers, >NAME for what the backend saw, and mirror=. An empty value is
#                             an absent header, and | separates alternatives. `split` and `mirrors` give percentages.

httproute-simple-same-namespace: &simple [/ -> v1]
mesh/httproute-simple-same-namespace: *simple
httproute-cross-namespace: [via backend-namespaces, / -> web-backend]
httproute-exact-path-matching: [/one -> v1, /two -> v2, / -> 404, /one/example -> 404, /two/ -> 404, /Two -> 404]
httproute-matching: &matching
  - [/ -> v1, /example -> v1, / version=one -> v1, /v2example -> v1, /foo/v2/example -> v1]
  - [/v2 -> v2, /v2/ -> v2, /v2/example -> v2, / version=two -> v2]
mesh/httproute-matching: *matching
httproute-matching-across-routes:
  - [example.com/ -> v1, example.com/example -> v1, example.com/example version=one -> v1]
  - [example.net/example -> v1, example.net/v2 -> v1]
  - [example.com/v2 -> v2, example.com/v2/example -> v2, example.com/ version=two -> v2]
httproute-path-match-order:
  - [/match -> v1, /match/exact -> v2, /match/exact/one -> v3]
  - [/match/prefix/any -> v1, /match/prefix/one/any -> v2, /match/any -> v3]
httproute-header-matching:
  - [/ version=one -> v1, / version=two color=orange -> v1, / color=blue -> v1, / color=green -> v1]
  - [/ version=two -> v2, / version=two color=blue -> v2, / color=red -> v2, / color=yellow -> v2]
  - [/ color=orange -> 404, / color=purple -> 404, / some-other-header=one -> 404]
httproute-method-matching:
  - [POST / -> v1, /path1 -> v1, PATCH /path3 -> v1, DELETE /path4 version=three -> v1, PATCH /path5 -> v1]
  - [/ -> v2, PUT / version=one -> v2, PATCH / version=four -> v2, POST /path2 version=two -> v3]
  - [HEAD / -> 404, PUT / -> 404, DELETE /path4 -> 404]
httproute-query-param-matching:
  - &queries
    - /?animal=whale -> v1
    - /?animal=whale&otherparam=irrelevant -> v1
    - /path1?animal=whale -> v1
    - /path3?animal=shark -> v1
    - /path4?animal=kraken version=three -> v1
    - /path5?animal=hydra -> v1
    - /?animal=dolphin -> v2
    - /?animal=dolphin&color=yellow -> v2
    - /?animal=whale version=one -> v2
    - / -> 404
    - /?color=blue -> 404
    - /?animal=dog -> 404
    - /?animal=whaledolphin -> 404
    - /?animal=shark -> 404
    - /path4?animal=kraken -> 404
  - [/?animal=dolphin&color=blue -> v3, /?ANIMAL=Whale -> v3]
  - [/path2?animal=whale version=two -> v3, /?animal=hydra version=four -> v3]
mesh/httproute-query-param-matching: *queries
httproute-named-rule: &named [/named -> v1, /unnamed -> v2]
mesh/httproute-named-rule: *named
httproute-weight: &weight [/ -> split v1=70 v2=30]
mesh/httproute-weight: *weight
httproute-multiple-gateways: [/shared -> v1, / -> v2, via all-namespaces, /shared -> v1, / -> v3]

httproute-https-listener:
  - via same-namespace-with-https-listener
  - [https://example.org/ -> v1, https://second-example.org/ -> v2, https://unknown-example.org/ -> 404]
httproute-listener-hostname-matching:
  - via httproute-listener-hostname-matching
  - [bar.com/ -> v1, foo.bar.com/ -> v2, baz.bar.com/ -> v3, boo.bar.com/ -> v3]
  - [multiple.prefixes.bar.com/ -> v3, multiple.prefixes.foo.com/ -> v3, foo.com/ -> 404, no.matching.host/ -> 404]
httproute-listener-port-matching:
  - via httproute-listener-port-matching
  - [foo.com/ -> v1, foo.com:8080/ -> v2, bar.com:8080/ -> v2, foo.com:8090/ -> v3, bar.com:8090/ -> 404]
httproute-hostname-intersection:
  - HTTPRoute/no-intersecting-hosts Accepted=False:NoMatchingListenerHostname
  - Gateway/httproute-hostname-intersection#listener-1 ok kinds=HTTPRoute routes=2
  - Gateway/httproute-hostname-intersection#listener-2 ok kinds=HTTPRoute routes=1
  - Gateway/httproute-hostname-intersection#listener-3 ok kinds=HTTPRoute routes=1
  - via httproute-hostname-intersection
  - [very.specific.com/s1 -> v1, /s1 host=very.specific.com:1234 -> v1, very.specific.com/s3 -> v3]
  - [very.specific.com/s2 -> 404, very.specific.com/s4 -> 404, very.specific.com/non-matching-prefix -> 404]
  - [foo.wildcard.io/s2 -> v2, bar.wildcard.io/s2 -> v2, foo.bar.wildcard.io/s2 -> v2, wildcard.io/s2 -> 404]
  - [foo.wildcard.io/s1 -> 404, foo.wildcard.io/s3 -> 404, foo.wildcard.io/s4 -> 404]
  - [foo.wildcard.io/non-matching-prefix -> 404, foo.anotherwildcard.io/non-matching-prefix -> 404]
  - [foo.anotherwildcard.io/s4 -> v1, bar.anotherwildcard.io/s4 -> v1, foo.bar.anotherwildcard.io/s4 -> v1]
  - [non.matching.com/s1 -> 404, non.matching.com/s2 -> 404, non.matching.com/s3 -> 404, anotherwildcard.io/s4 -> 404]
  - [foo.nonmatchingwildcard.io/s1 -> 404, foo.specific.com/s3 -> 404]
  - [specific.but.wrong.com/s5 -> 404, wildcard.io/s5 -> 404]
  - via httproute-hostname-intersection-all
  - [first.com/ -> v2, sub.first.com/ -> v2, second.com/ -> v2, sub.second.com/ -> v2]
  - [third.com/ -> 404, sub.third.com/ -> 404]

httproute-303-redirect: [POST /see-other -> 303 location=/see-other]
mesh/httproute-303-redirect: [/redirect -> 303 location=/redirect]
httproute-307-redirect: &temporary [/temporary -> 307 location=/temporary]
mesh/httproute-307-redirect: *temporary
httproute-308-redirect: &permanent [/permanent -> 308 location=/permanent]
mesh/httproute-308-redirect: *permanent
httproute-redirect-host-and-status: &redirect-host
  - /hostname-redirect -> 302 location=//example.org/hostname-redirect
  - /host-and-status -> 301 location=//example.org/host-and-status
mesh/httproute-redirect-host-and-status: *redirect-host
httproute-redirect-path: &redirect-path
  - /original-prefix/lemon -> 302 location=/replacement-prefix/lemon
  - /full/path/original -> 302 location=/full-path-replacement
  - /path-and-host -> 302 location=//example.org/replacement-prefix
  - /path-and-status -> 301 location=/replacement-prefix
  - /full-path-and-host -> 302 location=//example.org/replacement-full
  - /full-path-and-status -> 301 location=/replacement-full
mesh/httproute-redirect-path: *redirect-path
httproute-redirect-port: &redirect-port
  - /port -> 302 location=//HOST:8083/port
  - /port-and-host -> 302 location=//example.org:8083/port-and-host
  - /port-and-status -> 301 location=//HOST:8083/port-and-status
  - /port-and-host-and-status -> 302 location=//example.org:8083/port-and-host-and-status
mesh/httproute-redirect-port: *redirect-port
httproute-redirect-scheme: &redirect-scheme
  - /scheme -> 302 location=https://HOST/scheme
  - /scheme-and-host -> 302 location=https://example.org/scheme-and-host
  - /scheme-and-status -> 301 location=https://HOST/scheme-and-status
  - /scheme-and-host-and-status -> 302 location=https://example.org/scheme-and-host-and-status
mesh/httproute-redirect-scheme: *redirect-scheme
httproute-redirect-port-and-scheme:
  - /scheme-nil-and-port-nil -> 302 location=http://example.org/scheme-nil-and-port-nil
  - /scheme-nil-and-port-80 -> 302 location=http://example.org/scheme-nil-and-port-80
  - /scheme-nil-and-port-8080 -> 302 location=http://example.org:8080/scheme-nil-and-port-8080
  - /scheme-https-and-port-nil -> 302 location=https://example.org/scheme-https-and-port-nil
  - /scheme-https-and-port-443 -> 302 location=https://example.org/scheme-https-and-port-443
  - /scheme-https-and-port-8443 -> 302 location=https://example.org:8443/scheme-https-and-port-8443
  - via same-namespace-with-http-listener-on-8080
  - gateway.test:8080/scheme-nil-and-port-nil -> 302 location=http://example.org:8080/scheme-nil-and-port-nil
  - gateway.test:8080/scheme-nil-and-port-80 -> 302 location=http://example.org/scheme-nil-and-port-80
  - gateway.test:8080/scheme-https-and-port-nil -> 302 location=https://example.org/scheme-https-and-port-nil
  - via same-namespace-with-https-listener
  - https://example.org/scheme-nil-and-port-nil -> 302 location=/scheme-nil-and-port-nil
  - https://example.org/scheme-nil-and-port-443 -> 302 location=/scheme-nil-and-port-443
  - https://example.org/scheme-nil-and-port-8443 -> 302 location=//HOST:8443/scheme-nil-and-port-8443
  - https://example.org/scheme-http-and-port-nil -> 302 location=http://HOST/scheme-http-and-port-nil
  - https://example.org/scheme-http-and-port-80 -> 302 location=http://HOST/scheme-http-and-port-80
  - https://example.org/scheme-http-and-port-8080 -> 302 location=http://HOST:8080/scheme-http-and-port-8080

httproute-request-header-modifier: &request-headers
  - /set some-other-header=val -> v1 >some-other-header=val >x-header-set=set-overwrites-values
  - /set x-header-set=old -> v1 >x-header-set=set-overwrites-values
  - /add some-other-header=val -> v1 >some-other-header=val >x-header-add=add-appends-values
  - /add x-header-add=old -> v1 >x-header-add=old,add-appends-values
  - /remove x-header-remove=old -> v1 >x-header-remove=
  - /multiple x-header-set-2=old x-header-add-2=old x-header-remove-2=old another-header=val -> v1
    >x-header-set-1=header-set-1 >x-header-set-2=header-set-2 >x-header-add-1=header-add-1
    >x-header-add-2=old,header-add-2 >x-header-add-3=header-add-3 >x-header-remove-1= >x-header-remove-2=
    >another-header=val
  - /case-insensitivity x-header-set=old x-header-add=old x-header-remove=old another-header=val -> v1
    >x-header-set=header-set >x-header-add=old,header-add >x-header-remove= >another-header=val
httproute-request-header-modifier-backend: *request-headers
mesh/httproute-request-header-modifier: *request-headers
mesh/httproute-request-header-modifier-backend: *request-headers
httproute-request-header-modifier-backend-weights: [/ -> 200 >backend=POD]
httproute-response-header-modifier:
  - /set <some-other-header=val -> v1 some-other-header=val x-header-set=set-overwrites-values
  - /set <x-header-set=old -> v1 x-header-set=set-overwrites-values
  - /add <some-other-header=val -> v1 some-other-header=val x-header-add=add-appends-values
  - /add <x-header-add=old -> v1 x-header-add=old,add-appends-values
  - /remove <x-header-remove=old -> v1 x-header-remove=
  - /multiple <x-header-set-2=old <x-header-add-2=old <x-header-remove-1=old <x-header-remove-2=old <another-header=val
    -> v1 x-header-set-1=header-set-1 x-header-set-2=header-set-2 x-header-add-1=header-add-1
    x-header-add-2=old,header-add-2 x-header-add-3=header-add-3 x-header-remove-1= x-header-remove-2= another-header=val
  - /case-insensitivity <x-header-set=old <x-header-add=old <x-header-remove=old <another-header=val -> v1
    x-header-set=header-set x-header-add=old,header-add x-header-remove= another-header=val
    x-lowercase-add=lowercase-add x-mixedcase-add-1=mixedcase-add-1 x-mixedcase-add-2=mixedcase-add-2
    x-uppercase-add=uppercase-add
  - /response-and-request-header-modifiers x-header-remove=old x-header-add-append=old x-header-echo=val
    <x-header-set-2=old <x-header-add-2=old <x-header-remove-1=old <x-header-remove-2=old <x-header-echo=val -> v1
    >x-header-add=header-val-1 >x-header-set=set-overwrites-values >x-header-add-append=old,header-val-2
    >x-header-remove= >x-header-echo=val x-header-set-1=header-set-1 x-header-set-2=header-set-2
    x-header-add-1=header-add-1 x-header-add-2=old,header-add-2 x-header-remove-1= x-header-remove-2= x-header-echo=val
httproute-rewrite-host:
  - [rewrite.example/one -> v1 >host=one.example.org >path=/one, rewrite.example/two -> v2 >host=example.org >path=/two]
  - rewrite.example/rewrite-host-and-modify-headers x-header-remove=old x-header-add-append=old -> v2
    >host=test.example.org >x-header-add=header-val-1 >x-header-add-append=old,header-val-2
    >x-header-set=set-overwrites-values >x-header-remove=
httproute-rewrite-path: &rewrite-path
  - [/prefix/one/two -> v1 >path=/one/two, /full/one/two -> v1 >path=/one]
  - [/strip-prefix/three -> v1 >path=/three, /strip-prefix -> v1 >path=/]
  - /full/rewrite-path-and-modify-headers/test x-header-remove=old x-header-add-append=old x-header-set=old -> v1
    >path=/test >x-header-add=header-val-1 >x-header-add-append=old,header-val-2 >x-header-set=set-overwrites-values
    >x-header-remove=
  - /prefix/rewrite-path-and-modify-headers/one x-header-remove=old x-header-add-append=old x-header-set=old -> v1
    >path=/prefix/one >x-header-add=header-val-1 >x-header-add-append=old,header-val-2
    >x-header-set=set-overwrites-values >x-header-remove=
mesh/httproute-rewrite-path: *rewrite-path

httproute-request-mirror:
  - /mirror -> v1 mirror=v2
  - /mirror-and-modify-headers x-header-remove=old x-header-add-append=old -> v1 mirror=v2
    >x-header-add=header-val-1 >x-header-add-append=old,header-val-2 >x-header-set=set-overwrites-values >x-header-remove=
httproute-request-multiple-mirrors:
  - /multi-mirror -> v1 mirror=v2 mirror=v3
  - /multi-mirror-and-modify-request-headers x-header-remove=old x-header-add-append=old -> v1 mirror=v2 mirror=v3
    >x-header-add=header-val-1 >x-header-add-append=old,header-val-2 >x-header-set=set-overwrites-values >x-header-remove=
httproute-request-percentage-mirror:
  - [/percent-mirror -> v1, /percent-mirror -> mirrors v2=20]
  - [/percent-mirror-fraction -> v1, /percent-mirror-fraction -> mirrors v2=50]
  - /percent-mirror-and-modify-headers -> mirrors v2=35
  - /percent-mirror-and-modify-headers x-header-remove=old x-header-add-append=old -> v1
    >x-header-add=header-val-1 >x-header-add-append=old,header-val-2 >x-header-set=set-overwrites-values >x-header-remove=
httproute-timeout-request:
  [/request-timeout -> 200, /request-timeout?delay=1000 -> 504, /disable-request-timeout?delay=1000 -> 200]
httproute-timeout-backend-request:
  [/backend-timeout -> 200, /backend-timeout?delay=1000 -> 504, /disable-backend-timeout?delay=1000 -> 200]
httproute-retry:
  - /retry/code-500-attempts-3?fail=500,2 -> v3
  - /retry/code-500-attempts-3?fail=500,4 -> 500
  - /retry/code-500-attempts-3?fail=503,2 -> 503
  - /retry/code-all-attempts-2?fail=500,1 -> v3
  - /retry/code-all-attempts-2?fail=500,3 -> 500
  - /retry/code-all-attempts-2?fail=502,1 -> v3
  - /retry/code-all-attempts-2?fail=502,3 -> 502
  - /retry/code-all-attempts-2?fail=503,1 -> v3
  - /retry/code-all-attempts-2?fail=503,3 -> 503
  - /retry/code-all-attempts-2?fail=504,1 -> v3
  - /retry/code-all-attempts-2?fail=504,3 -> 504
httproute-cors:
  - OPTIONS /cors-1 origin=https://www.foo.com access-control-request-method=GET
    access-control-request-headers=x-header-1,x-header-2 -> 200|204 access-control-allow-origin=https://www.foo.com
    access-control-allow-methods=GET,OPTIONS access-control-allow-headers=x-header-1,x-header-2
    access-control-expose-headers=x-header-3,x-header-4 access-control-max-age=3600 access-control-allow-credentials=true
  - OPTIONS /cors-1 origin=https://www.bar.com access-control-request-method=GET
    access-control-request-headers=x-header-1,x-header-2 -> 200|204 access-control-allow-origin=https://www.bar.com
    access-control-allow-methods=GET,OPTIONS access-control-allow-headers=x-header-1,x-header-2
    access-control-expose-headers=x-header-3,x-header-4 access-control-max-age=3600 access-control-allow-credentials=true
  - OPTIONS /cors-1 origin=https://xpto.www.bar.com access-control-request-method=GET
    access-control-request-headers=x-header-1,x-header-2 -> 200|204 access-control-allow-origin=https://xpto.www.bar.com
    access-control-allow-methods=GET,OPTIONS access-control-allow-headers=x-header-1,x-header-2
    access-control-expose-headers=x-header-3,x-header-4 access-control-max-age=3600 access-control-allow-credentials=true
  - OPTIONS /cors-1 origin=https://foobar.com access-control-request-method=GET -> 200|204|403 access-control-allow-origin=
    >path=
  - /cors-1 origin=https://www.foo.com -> 200 access-control-allow-origin=https://www.foo.com
  - /cors-1 origin=https://www.bar.com -> 200 access-control-allow-origin=https://www.bar.com
  - /cors-1 origin=https://foobar.com -> 200 access-control-allow-origin=
  - OPTIONS /cors-2 origin=https://www.foo.com access-control-request-method=POST -> 200|204
    access-control-allow-origin=https://www.foo.com access-control-allow-methods=POST|* access-control-allow-credentials=
  - OPTIONS /cors-wildcard-origin origin=https://foobar.com access-control-request-method=PUT -> 200|204
    access-control-allow-origin=https://foobar.com|* access-control-allow-methods=PUT access-control-allow-credentials=
  - OPTIONS /cors-wildcard-origin origin=https://foobar.com:12345 access-control-request-method=PUT -> 200|204
    access-control-allow-origin=https://foobar.com:12345|* access-control-allow-methods=PUT
    access-control-allow-credentials=
  - PUT /cors-wildcard-origin origin=https://foobar.com:12345 -> 200 access-control-allow-origin=https://foobar.com:12345|*
  - PUT /cors-wildcard-origin origin=https://foobar.com -> 200 access-control-allow-origin=https://foobar.com|*
    access-control-allow-credentials=
  - OPTIONS /cors-wildcard-methods-headers origin=https://other.foo.com access-control-request-method=PUT
    access-control-request-headers=x-header-1,x-header-2 -> 200|204 access-control-allow-origin=https://other.foo.com
    access-control-allow-methods=PUT access-control-allow-headers=x-header-1,x-header-2
    access-control-allow-credentials=true
  - OPTIONS /cors-wildcard-methods-headers-unauth origin=https://other.foo.com access-control-request-method=PUT
    access-control-request-headers=x-header-1,x-header-2 -> 200|204 access-control-allow-origin=https://other.foo.com|*
    access-control-allow-methods=PUT|* access-control-allow-headers=x-header-1,x-header-2|*
    access-control-allow-credentials=
  - /cors-wildcard-methods-headers origin=https://other.foo.com -> 200 access-control-allow-origin=https://other.foo.com
    access-control-allow-credentials=true
  - /cors-wildcard-methods-headers-unauth origin=https://other.foo.com -> 200
    access-control-allow-origin=https://other.foo.com|* access-control-allow-credentials=

httproute-backend-protocol-h2c: [h2c://gateway.test/ -> v1]
httproute-backend-protocol-websocket: [ws://gateway.test/ws -> echoed]
httproute-service-types:
  - edit: EndpointSlice/manual-endpointslices-ip4
    set: &endpoints
      endpoints:
        - addresses: [10.244.0.1]
          conditions: { ready: true, serving: true, terminating: false }
          targetRef: { kind: Pod, namespace: gateway-conformance-infra, name: infra-backend-v1 }
  - { edit: EndpointSlice/headless-manual-endpointslices-ip4, set: *endpoints }
  - [/manual-endpointslices -> v1, /headless-manual-endpointslices -> v1, /headless -> v1]
httproute-omitted-backendrefs: [/forward -> v1, /omitted-no-forward -> 500, /empty-no-forward -> 500]
httproute-reference-grant:
  - HTTPRoute/reference-grant Accepted=True ResolvedRefs=True
  - / -> web-backend
  - remove: ReferenceGrant/reference-grant
  - / -> 500
httproute-invalid-reference-grant: [HTTPRoute/reference-grant Accepted=True ResolvedRefs=False:RefNotPermitted, / -> 500]
httproute-partially-invalid-via-invalid-reference-grant:
  [HTTPRoute/invalid-reference-grant Accepted=True ResolvedRefs=False:RefNotPermitted, /v2 -> 500, / -> app-backend-v1]
httproute-invalid-cross-namespace-backend-ref:
  [HTTPRoute/invalid-cross-namespace-backend-ref Accepted=True ResolvedRefs=False:RefNotPermitted, / -> 500]
httproute-invalid-backendref-unknown-kind:
  [HTTPRoute/invalid-backend-ref-unknown-kind Accepted=True ResolvedRefs=False:InvalidKind, /v2 -> 500]
httproute-invalid-nonexistent-backendref:
  [HTTPRoute/invalid-nonexistent-backend-ref Accepted=True ResolvedRefs=False:BackendNotFound, / -> 500]
httproute-disallowed-kind:
  - HTTPRoute/disallowed-kind Accepted=False:NotAllowedByListeners ResolvedRefs=True
  - Gateway/tlsroutes-only# routes=0
httproute-invalid-cross-namespace-parent-ref:
  - HTTPRoute/invalid-cross-namespace-parent-ref Accepted=False:NotAllowedByListeners ResolvedRefs=True
  - Gateway/same-namespace# routes=0
httproute-invalid-parentref-not-matching-listener-port:
  - HTTPRoute/httproute-listener-not-matching-route-port Accepted=False:NoMatchingParent ResolvedRefs=True
  - Gateway/same-namespace# routes=0
httproute-invalid-parentref-not-matching-section-name:
  - HTTPRoute/httproute-listener-not-matching-section-name Accepted=False:NoMatchingParent
  - Gateway/same-namespace# routes=0
httproute-invalid-parentref-section-name-not-matching-port:
  - HTTPRoute/httproute-listener-section-name-not-matching-port Accepted=False:NoMatchingParent
  - Gateway/gateway-with-one-not-matching-port-and-section-name-route# routes=0
httproute-observed-generation-bump:
  - { edit: HTTPRoute/observed-generation-bump, set: { spec.rules.0.backendRefs.0.name: infra-backend-v2 } }

mesh/none: [/ -> 200]
mesh/mesh-split: [/v1 -> v1, /v2 -> v2]
mesh/mesh-ports:
  - [echo-v1/ -> v1 x-header-set=v1, echo-v1:8080/ -> v1 x-header-set=]
  - [echo-v2/ -> v2 x-header-set=v2, echo-v2:8080/ -> v2 x-header-set=v2]
mesh/mesh-frontend: [echo-v2/ -> v2 x-header-set=set, 10.244.1.2:8080/ -> v2 x-header-set=]
mesh/mesh-consumer-route:
  - echo-v1.gateway-conformance-mesh/ -> v1 x-header-set=
  - via consumer
  - echo-v1.gateway-conformance-mesh/ -> v1 x-header-set=set
