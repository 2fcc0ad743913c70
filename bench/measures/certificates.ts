import "reflect-metadata";
import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { type ClientHttp2Session, connect, type IncomingHttpHeaders } from "node:http2";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Pkcs10CertificateRequestGenerator } from "@peculiar/x509";
import { nodeSignatures } from "../../adapters/node/identity/signatures.ts";
import { IstioCertificateRequestSchema, IstioCertificateResponseSchema, readSigningRequest } from "../../core/index.ts";
import { headersFor } from "../dial.ts";
import { frame, PREFIX_BYTES } from "../framing.ts";
import { figure, type Figure, median } from "../report.ts";
import { issuerOf } from "../scale/served.ts";
import { Server } from "../server.ts";
import { ownCpuMs } from "../usage.ts";

const P256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const RSA = { name: "RSASSA-PKCS1-v1_5", modulusLength: 2048, publicExponent: Uint8Array.of(1, 0, 1), hash: "SHA-256" };
export const KEY_TYPES = [
  { id: "p256", label: "P-256", algorithm: P256 },
  { id: "rsa", label: "RSA-2048", algorithm: RSA },
];

export const CONNECTIONS = 4;
const IN_FLIGHT = 64;
const ROUNDS = 5;
const PER_ROUND = 4000;

/** Calls a second, and the CPU that each costs in microseconds. */
export async function round(call: (lane: number) => Promise<unknown>, cpuMs: () => number, calls = PER_ROUND) {
  let left = calls;
  const [start, cpuBefore] = [performance.now(), cpuMs()];
  await Promise.all(
    Array.from({ length: IN_FLIGHT }, async (_, lane) => {
      while (left-- > 0) await call(lane);
    }),
  );
  return { rate: (calls / (performance.now() - start)) * 1000, cpu: ((cpuMs() - cpuBefore) / calls) * 1000 };
}

/** Resolves to the framed response. A refusal ends the benchmark. */
export function createCertificate(session: ClientHttp2Session, token: string, body: Buffer): Promise<Buffer[]> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let trailers: IncomingHttpHeaders = {};
    session
      .request({
        ":method": "POST",
        ":path": "/istio.v1.auth.IstioCertificateService/CreateCertificate",
        "content-type": "application/grpc",
        ...headersFor(token),
      })
      .on("data", (chunk: Buffer) => chunks.push(chunk))
      .on("response", (received: IncomingHttpHeaders) => (trailers = received))
      .on("trailers", (received: IncomingHttpHeaders) => (trailers = received))
      .on("error", reject)
      .on("close", () => {
        if (trailers["grpc-status"] === "0") resolve(chunks);
        else reject(new Error(`no certificate: ${String(trailers["grpc-message"])}`));
      })
      .end(body);
  });
}

/** A request for a new key's certificate, and the framed call that carries it. */
export async function signingRequest(algorithm: typeof P256 | typeof RSA): Promise<{ csr: string; body: Buffer }> {
  const keys = await crypto.subtle.generateKey(algorithm, false, ["sign", "verify"]);
  const csr = (await Pkcs10CertificateRequestGenerator.create({ keys, signingAlgorithm: algorithm })).toString("pem");
  return { csr, body: frame(toBinary(IstioCertificateRequestSchema, create(IstioCertificateRequestSchema, { csr }))) };
}

export function leafOf(response: readonly Buffer[], root: Buffer | string): X509Certificate {
  const { certChain } = fromBinary(IstioCertificateResponseSchema, Buffer.concat(response).subarray(PREFIX_BYTES));
  const leaf = new X509Certificate(certChain[0] ?? "");
  if (!leaf.verify(new X509Certificate(root).publicKey)) throw new Error("the root did not sign the certificate");
  return leaf;
}

/** Rounds of Luff alternate with rounds of the cryptography alone, so that both meet the same machine. */
export async function certificateRates(directory: string): Promise<Figure[]> {
  await using server = await Server.start(directory);
  const { ca, mint } = await issuerOf({ path: directory });
  // Each round has an account of its own, to stay within the limit on one caller's rate.
  const tokenOf = (serviceAccount: string) => mint({ namespace: "bench", serviceAccount });
  const dial = (): ClientHttp2Session => connect(`https://${server.addresses.secureGrpc}`, { ca });
  const first = dial();
  const sessions = [first, ...Array.from({ length: CONNECTIONS - 1 }, dial)];
  await Promise.all(sessions.map((session) => once(session, "connect")));
  const root = generateKeyPairSync("ec", { namedCurve: "P-256" });

  const figures: Figure[] = [];
  for (const { id, label, algorithm } of KEY_TYPES) {
    const { csr, body } = await signingRequest(algorithm);
    const leaf = leafOf(await createCertificate(first, await tokenOf(id), body), ca);

    const [request, signed] = [readSigningRequest(csr), new Uint8Array(leaf.raw)];
    async function verifyAndSign(): Promise<unknown> {
      if (!(await nodeSignatures.verify(request))) throw new Error("the request's signature is wrong");
      return sign("sha256", signed, root.privateKey);
    }
    const rounds = [];
    for (let count = 0; count <= ROUNDS; count++) {
      const token = await tokenOf(`${id}-${count}`);
      const issue = (lane: number) => createCertificate(sessions[lane % CONNECTIONS] ?? first, token, body);
      rounds.push({ luff: await round(issue, () => server.cpuMs()), bare: await round(verifyAndSign, ownCpuMs) });
    }
    const warm = rounds.slice(1);
    const row = (name: string, text: string, unit: string, pick: (each: (typeof warm)[number]) => number): Figure =>
      figure(`certificates.${id}.${name}`, `${label} certificates: ${text}`, median(warm.map(pick)), unit);
    figures.push(
      row("rate", "over gRPC and TLS", "a second", ({ luff }) => luff.rate),
      row("bare", "bare node:crypto", "a second", ({ bare }) => bare.rate),
      row("ratio", "ratio", "×", ({ luff, bare }) => luff.rate / bare.rate),
      row("cpu", "server CPU for each", "µs", ({ luff }) => luff.cpu),
      row("bareCpu", "bare CPU for each", "µs", ({ bare }) => bare.cpu),
    );
  }
  for (const session of sessions) session.destroy();
  return figures;
}
