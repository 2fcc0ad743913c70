import { expect, test } from "vitest";
import { ControlPlane } from "../../core/index.ts";
import { gateway, https, server } from "./support.ts";

const problems = (text, severity) =>
  new ControlPlane()
    .applyText(text)
    .diagnostics.filter((it) => it.severity === severity)
    .map(({ source }) => source.field);

const tls = (settings) => https("a.test", settings);
const FILES = "serverCertificate: /c, privateKey: /k";

test.for([
  [server("HTTP", 80, []), "hosts"],
  [server("HTTP", 80, "short"), "hosts[0]"],
  [server("HTTP", 80, "*-eu.corp.test"), "hosts[0]"],
  [server("HTTP", 80, "~/a.test"), "hosts[0]"],
  [server("HTTP", 80, "/a.test"), "hosts[0]"],
  [server("HTTP", 0, "*"), "port.number"],
  [server("HTTP", 65536, "*"), "port.number"],
  [server("SMTP", 25, "*"), "port.protocol"],
  [server('""', 25, "*"), "port.protocol"],
  [server("HTTP, targetPort: 8080", 80, "*"), "port.targetPort"],
  [server("HTTP", 80, "*", "bind: localhost"), "bind"],
  [server("HTTP", 80, "*", "bind: unix:///run/gw"), "port.number"],
  [server("HTTPS", 443, "*"), "tls"],
  [server("TCP", 443, "*", "tls: { mode: PASSTHROUGH }"), "tls"],
  [server("HTTP", 80, "*", "tls: { mode: SIMPLE, credentialName: a }"), "tls"],
  [tls("mode: SIMPLE, serverCertificate: /c"), "tls.privateKey"],
  [tls("mode: SIMPLE, tlsCertificates: [{ privateKey: /k }]"), "tls.tlsCertificates[0].serverCertificate"],
  [tls(`mode: MUTUAL, ${FILES}`), "tls.caCertificates"],
  [tls(`mode: SIMPLE, ${FILES}, caCrl: /crl`), "tls.caCrl"],
  [tls(`mode: SIMPLE, ${FILES}, credentialName: a`), "tls.credentialName"],
  [tls("mode: SIMPLE, credentialName: a, credentialNames: [b]"), "tls.credentialNames"],
  [tls("mode: SIMPLE, credentialNames: [a, b, c]"), "tls.credentialNames"],
  [tls("mode: ISTIO_MUTUAL, credentialName: a"), "tls.credentialName"],
  [tls("mode: MUTUAL, credentialName: a, verifyCertificateHash: [abc]"), "tls.verifyCertificateHash[0]"],
  [tls("mode: MUTUAL, credentialName: a, verifyCertificateSpki: [abc]"), "tls.verifyCertificateSpki[0]"],
])("refuses %s", ([text, field]) => {
  expect(problems(gateway("shop/gw", text), "error")).toEqual([`spec.servers[0].${field}`]);
});

test("refuses a gateway with no server, with a port name twice, or that routes could not name", () => {
  const http = server("HTTP", 80, "*");
  expect(problems(gateway("shop/gw", []), "error")).toEqual(["spec.servers"]);
  expect(problems(gateway("shop/gw", [http, http.replace("NAME", "p0")]), "error")).toEqual([
    "spec.servers[1].port.name",
  ]);
  expect(problems(gateway("shop/a.b", http), "error")).toEqual(["metadata.name"]);
});

test("warns of a cipher suite that it leaves out, and of an SDS server that it does not ask", () => {
  const text = gateway("shop/gw", tls("mode: SIMPLE, credentialName: sds://a, cipherSuites: [AES128-SHA, ROT13]"));
  expect(problems(text, "warning")).toEqual(
    ["credentialName", "cipherSuites[1]"].map((field) => `spec.servers[0].tls.${field}`),
  );
});
