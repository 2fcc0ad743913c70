// A company's own certificate authority, which has nothing to do with the mesh's.
import "reflect-metadata";
import { KeyObject } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as x509 from "@peculiar/x509";
import { type Mesh, NOWHERE } from "../harness/index.ts";
import { resource } from "./identity.ts";

const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const newKeys = () => crypto.subtle.generateKey(signingAlgorithm, true, ["sign", "verify"]);

export async function authority(issuer: string) {
  const keys = await newKeys();
  const extensions = [new x509.BasicConstraintsExtension(true, undefined, true)];
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    name: issuer,
    keys,
    signingAlgorithm,
    extensions,
  });
  async function issue(name: string) {
    const { publicKey, privateKey } = await newKeys();
    const cert = await x509.X509CertificateGenerator.create({
      issuer,
      subject: `CN=${name}`,
      publicKey,
      signingKey: keys.privateKey,
      signingAlgorithm,
      extensions: [new x509.SubjectAlternativeNameExtension([{ type: "dns", value: name }])],
    });
    return {
      cert: cert.toString(),
      key: KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }).toString(),
    };
  }
  return { root: root.toString(), issue };
}

export const SERVER_ONLY_PORT = 8443;
export const MUTUAL_PORT = 9443;

/** Serves api.corp.test on the host `outside`, and returns the paths of the files that a client needs. */
export async function startApi(mesh: Mesh) {
  const [corp, stranger] = await Promise.all([authority("CN=corp"), authority("CN=stranger")]);
  const [api, client] = await Promise.all([corp.issue("api.corp.test"), corp.issue("client.corp.test")]);
  const host = mesh.host("outside");
  await host.serveTls({ port: SERVER_ONLY_PORT, ...api });
  await host.serveTls({ port: MUTUAL_PORT, ...api, ca: corp.root });
  const file = (name: string, pem: string) => {
    writeFileSync(join(host.folder, name), pem);
    return join(host.folder, name);
  };
  return {
    caCertificates: file("corp.pem", corp.root),
    otherRoot: file("stranger.pem", stranger.root),
    client: { clientCertificate: file("client.pem", client.cert), privateKey: file("client-key.pem", client.key) },
  };
}

/** Plain HTTP to api.corp.test leaves the sidecar as TLS. */
export const originate = (mesh: Mesh, targetPort: number, tls: object, entry?: object): object[] => [
  resource("ServiceEntry", "app/api", {
    hosts: ["api.corp.test"],
    resolution: "STATIC",
    ports: [{ name: "http", number: 80, protocol: "HTTP", targetPort }],
    endpoints: [{ address: mesh.host("outside").address }],
    ...entry,
  }),
  resource("DestinationRule", "app/api", {
    host: "api.corp.test",
    trafficPolicy: { tls: { sni: "api.corp.test", ...tls } },
  }),
];

export async function callApi(mesh: Mesh, from: string) {
  const { outcome, seen } = await mesh.host(from).request("http://api.corp.test", { to: NOWHERE });
  return { outcome, sni: seen?.sni, client: seen?.client } as { outcome: string; sni?: string; client?: string };
}
