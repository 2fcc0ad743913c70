import { describe, expect, test } from "vitest";
import { formatDiagnostic } from "../../core/index.ts";
import { authority } from "../interop/scenarios/origination.ts";
import { created, manifest, planeOf, put, rendered, service } from "../support/mesh.ts";
import { api, CAST, DOOR, gateway, grant, httpRoute, statusOf, troubles, WEB } from "./support.ts";

const corp = await authority("CN=corp");
const { cert, key } = await corp.issue("shop.test");
const secret = (id) =>
  manifest("Secret", id, "", { rest: `stringData: ${JSON.stringify({ "tls.crt": cert, "tls.key": key })}` });
const roots = (id) => manifest("ConfigMap", id, "", { rest: `data: ${JSON.stringify({ "ca.crt": corp.root })}` });

const door = (plane) => rendered(plane, "edge/door", { role: "router" });
const doorStatus = (plane) => statusOf(plane, "Gateway", "edge/door");
const secretsNamed = (plane) =>
  JSON.stringify(door(plane).listeners).match(/(?:kubernetes-gateway|configmap):\/\/[^"]+/g) ?? [];
const findings = (plane) => plane.findings().map(formatDiagnostic);

const https = (references, name = "secure") =>
  `{ name: ${name}, port: 443, protocol: HTTPS, hostname: ${name}.test, tls: { certificateRefs: [${references}] } }`;
const OPEN = "allowedListeners: { namespaces: { from: All } }";
const set = (id, listeners, options?) =>
  api("ListenerSet", id, `parentRef: ${DOOR}, listeners: [${listeners}]`, options);

describe("a Gateway's status", () => {
  test("follows its Service, from missing to having an address", () => {
    const plane = planeOf([gateway(WEB, "", { metadata: "generation: 7" })]);
    const state = () => [troubles(doorStatus(plane)).Programmed, doorStatus(plane).addresses];
    expect(state()).toEqual(["AddressNotUsable", undefined]);
    expect(findings(plane)).toEqual([
      expect.stringContaining("no Service door-istio.edge.svc.cluster.local; create it and its pods"),
    ]);
    put(plane, [CAST[0]]);
    expect(state()).toEqual(["AddressNotAssigned", undefined]);
    put(plane, CAST);
    expect(state()).toEqual([undefined, [{ type: "Hostname", value: "door-istio.edge.svc.cluster.local" }]]);
    put(plane, [
      gateway(WEB, "", { metadata: "generation: 7, annotations: { networking.istio.io/address-type: IPAddress }" }),
    ]);
    expect(state()).toEqual([undefined, [{ type: "IPAddress", value: "10.96.0.1" }]]);
    const balanced = CAST[0]!.replace("clusterIP", "type: LoadBalancer, clusterIP");
    put(plane, [balanced]);
    expect(state()[0]).toBe("AddressNotAssigned");
    put(plane, [`${balanced}status: { loadBalancer: { ingress: [{ ip: 192.0.2.1 }] } }`]);
    expect(state()).toEqual([undefined, [{ type: "IPAddress", value: "192.0.2.1" }]]);
    expect(doorStatus(plane).conditions.map((it) => it.observedGeneration)).toEqual([7, 7, 7]);
  });

  test("names the Service's port when a listener has the pod's", () => {
    expect(findings(planeOf([...CAST, gateway(WEB.replace("80", "8080"))]))).toEqual([
      expect.stringContaining("name the Service's port, 80"),
    ]);
  });

  test("an east-west gateway has none, and a finding", () => {
    const plane = planeOf([
      gateway("{ name: mesh, port: 15008, protocol: HBONE }").replace("istio,", "istio-east-west,"),
    ]);
    expect([doorStatus(plane), plane.findings().map(({ code }) => code)]).toEqual([undefined, ["unsupported"]]);
  });

  test("a GatewayClass takes the place of the built-in one", () => {
    const plane = planeOf([...CAST, gateway()]);
    expect(Object.keys(door(plane).listeners)).toEqual(["0.0.0.0_8080"]);
    put(plane, [api("GatewayClass", "edge/istio", "controllerName: example.com/theirs")]);
    expect([door(plane).listeners, doorStatus(plane), statusOf(plane, "GatewayClass", "/istio")]).toEqual([
      {},
      undefined,
      undefined,
    ]);
    put(plane, [api("GatewayClass", "edge/istio", "controllerName: istio.io/gateway-controller")]);
    const names = statusOf(plane, "GatewayClass", "/istio").supportedFeatures.map(({ name }) => name);
    expect(names).toContain("HTTPRoute");
    expect(names).toEqual(names.toSorted().slice(0, 64));
  });
});

describe("certificates", () => {
  test("another namespace's needs a grant to the kind that names it, and its absence tells nothing", () => {
    const reference = "{ name: cert, namespace: bank }";
    const plane = planeOf([...CAST, gateway(https(reference), OPEN), set("edge/more", https(reference, "more"))]);
    const before = doorStatus(plane);
    put(plane, [secret("bank/cert")]);
    expect([secretsNamed(plane), doorStatus(plane)]).toEqual([[], before]);
    put(plane, [grant("bank", "Gateway", "edge", "kind: Secret")]);
    expect(secretsNamed(plane)).toEqual(["kubernetes-gateway://bank/cert"]);
    expect(troubles(statusOf(plane, "ListenerSet", "edge/more").listeners[0]).ResolvedRefs).toBe("RefNotPermitted");
  });

  test("one that is good serves while the other is missing", () => {
    const plane = planeOf([...CAST, secret("edge/cert"), gateway(https("{ name: gone }, { name: cert }"))]);
    expect(secretsNamed(plane)).toEqual(["kubernetes-gateway://edge/cert"]);
    expect(troubles(doorStatus(plane).listeners[0])).toEqual({ ResolvedRefs: "InvalidCertificateRef" });
  });

  test("a ListenerSet's clients are checked against the Gateway's CA, or not served at all", () => {
    const validation =
      'tls: { frontend: { default: { validation: { caCertificateRefs: [{ group: "", kind: ConfigMap, name: ca }] } } } }';
    const plane = planeOf([
      ...CAST,
      gateway(WEB, `${OPEN}, ${validation}`),
      set("shop/more", https("{ name: cert }")),
      secret("shop/cert"),
      roots("shop/ca"),
    ]);
    expect(secretsNamed(plane)).toEqual([]);
    put(plane, [roots("edge/ca")]);
    expect(secretsNamed(plane).toSorted()).toEqual(["configmap://edge/ca-cacert", "kubernetes-gateway://shop/cert"]);
  });
});

describe("ListenerSets", () => {
  const on = (protocol, hostname = "") =>
    `{ name: a, port: 443, protocol: ${protocol}, ${hostname && `hostname: ${hostname},`} ${protocol === "TLS" ? "tls: { mode: Passthrough }" : ""} }`;

  test.each([
    [on("HTTP", "a.test"), on("HTTP", "b.test"), undefined],
    [on("HTTP", "a.test"), on("HTTP", "a.test"), "HostnameConflict"],
    [on("HTTP", "a.test"), on("TLS", "b.test"), "ProtocolConflict"],
    [on("HTTP", "a.test"), on("TCP"), "ProtocolConflict"],
    [on("TCP"), on("TCP"), "ProtocolConflict"],
    [on("UDP"), on("TCP"), undefined],
  ])("after the older %s, %s has %s", (first, second, reason) => {
    const plane = planeOf([
      ...CAST,
      gateway(WEB, OPEN),
      set("shop/old", first, created(2020)),
      set("bank/new", second, created(2021)),
    ]);
    const conflict = (id) => troubles(statusOf(plane, "ListenerSet", id).listeners[0]).Conflicted;
    expect([conflict("shop/old"), conflict("bank/new")]).toEqual([undefined, reason]);
  });

  test("one that the Gateway does not allow opens no port, and takes no route", () => {
    const parents = "{ kind: ListenerSet, name: more }";
    const plane = planeOf([
      ...CAST,
      gateway(),
      set("shop/more", on("HTTP")),
      httpRoute("shop/a", undefined, { parents }),
    ]);
    expect(Object.keys(door(plane).listeners)).toEqual(["0.0.0.0_8080"]);
    expect(troubles(statusOf(plane, "ListenerSet", "shop/more")).Accepted).toBe("NotAllowed");
    expect(statusOf(plane, "HTTPRoute", "shop/a").parents.map(troubles)).toEqual([{ Accepted: "NoMatchingParent" }]);
  });

  test("one with its Gateway's name and listener's name gets none of that listener's routes", () => {
    const plane = planeOf([
      ...CAST,
      gateway(WEB, OPEN),
      set("edge/door", WEB.replace("80", "443")),
      httpRoute("shop/a"),
    ]);
    const { routes } = door(plane);
    expect(JSON.stringify(routes["http.8080"])).toContain("shop.a.0");
    expect(JSON.stringify(routes["http.443"])).not.toContain("shop.a.0");
  });
});

describe("a BackendTLSPolicy", () => {
  const CA = 'caCertificateRefs: [{ group: "", kind: ConfigMap, name: ca }]';
  const policy = (name, { section = "", trust = CA, ...options } = {}) =>
    api(
      "BackendTLSPolicy",
      `shop/${name}`,
      `targetRefs: [{ group: "", kind: Service, name: till, ${section} }], validation: { hostname: ${name}.test, ${trust} }`,
      options,
    );
  const tlsTo = (plane, port) =>
    door(plane).clusters[`outbound|${port}||till.shop.svc.cluster.local`].transportSocket?.typedConfig;
  const meshOf = (...manifests) => planeOf([...CAST, gateway(), httpRoute("shop/a"), roots("shop/ca"), ...manifests]);

  test("for a port wins over one for the service, and the older of two wins", () => {
    const plane = meshOf(
      policy("old", created(2020)),
      policy("new", created(2021)),
      policy("port", { section: "sectionName: https" }),
    );
    expect([tlsTo(plane, 80).sni, tlsTo(plane, 443).sni]).toEqual(["old.test", "port.test"]);
    expect(
      statusOf(plane, "BackendTLSPolicy", "shop/new").ancestors.map((it) => [it.ancestorRef, troubles(it)]),
    ).toEqual([
      [{ group: "", kind: "Service", name: "till" }, { Accepted: "Conflicted" }],
      [
        { group: "gateway.networking.k8s.io", kind: "Gateway", name: "door", namespace: "edge" },
        { Accepted: "Conflicted" },
      ],
    ]);
  });

  test("checks the server's name even against the system's roots", () => {
    const { commonTlsContext } = tlsTo(meshOf(policy("till", { trust: "wellKnownCACertificates: System" })), 80);
    expect(JSON.stringify(commonTlsContext)).toContain('{"exact":"till.test"}');
  });

  test.each([
    CA.replace("name: ca", "name: gone"),
    CA.replace("ConfigMap", "Secret"),
    "wellKnownCACertificates: a.test/own",
  ])("with %s trusts nothing", (trust) =>
    expect(JSON.stringify(tlsTo(meshOf(policy("till", { trust })), 80))).toContain("invalid://"),
  );

  test("goes with its Service's port", () => {
    const plane = meshOf(policy("port", { section: "sectionName: https" }));
    put(plane, [service("shop/till", "10.96.0.2", "{ name: https, port: 80 }")]);
    expect(tlsTo(plane, 80).sni).toBe("port.test");
  });
});
