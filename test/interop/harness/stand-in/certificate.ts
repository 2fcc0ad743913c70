import { KeyObject } from "node:crypto";
import { readFileSync } from "node:fs";
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { IstioCertificateService } from "../../../../core/gen/istio/v1/auth/ca_pb.ts";
import { readPublicKey } from "../../../../core/identity/keys.ts";
import { requestBody, sealRequest } from "../../../../core/identity/signing-request.ts";
import { setting } from "./settings.ts";

const P256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** As TLS options. A ztunnel whose own account is not the workload's asks on the workload's behalf. */
export async function requestCertificate(spiffeId: string, onBehalf: boolean) {
  const { privateKey, publicKey } = await crypto.subtle.generateKey(P256, true, ["sign"]);
  const key = readPublicKey(new Uint8Array(await crypto.subtle.exportKey("spki", publicKey)));
  const body = requestBody({ kind: "workload", spiffeId }, key);
  const csr = sealRequest(body, key, new Uint8Array(await crypto.subtle.sign(P256, privateKey, body)));
  const nodeOptions = { ca: readFileSync(setting("CA_ROOT_CA")) };
  const client = createClient(
    IstioCertificateService,
    createGrpcTransport({ baseUrl: setting("CA_ADDRESS"), nodeOptions }),
  );
  const { certChain } = await client.createCertificate(
    { csr, metadata: onBehalf ? { ImpersonatedIdentity: spiffeId } : undefined },
    { headers: { authorization: `Bearer ${readFileSync(setting("AUTH_TOKEN"), "utf8").trim()}` } },
  );
  return {
    key: KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }),
    cert: certChain.slice(0, -1).join(""),
    ca: certChain.at(-1),
  };
}
