import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NEW_KEY, openssl } from "../identity/support.ts";

export const base64 = (data) => Buffer.from(data).toString("base64");

/** A manifest whose `data` is given as plain text. */
export function secret(id, data, rest = {}) {
  const [namespace, name] = id.split("/");
  const encoded = Object.fromEntries(Object.entries(data).map(([key, value]) => [key, base64(value)]));
  return { apiVersion: "v1", kind: "Secret", metadata: { name, namespace }, data: encoded, ...rest };
}

export const tlsSecret = (id, { chain, key }, more = {}) =>
  secret(id, { "tls.crt": chain, "tls.key": key, ...more }, { type: "kubernetes.io/tls" });

const CA_CONFIG = "[ca]\ndefault_ca = own\n[own]\ndatabase = index\ndefault_md = sha256\ncrlnumber = number\n";

/** Runs `work` with a CA of OpenSSL's making, in a folder that is then removed. */
export function withAuthority(work) {
  const cwd = mkdtempSync(join(tmpdir(), "luff-secrets-"));
  const run = (...args) => openssl(cwd, ...args);
  const read = (name, encoding: BufferEncoding = "utf8") => readFileSync(join(cwd, name), encoding);
  const signer = ["-CA", "ca.pem", "-CAkey", "ca.key"];
  const request = ["req", "-x509", "-nodes", "-config", "config", "-days", "30"];
  const asCa = ["-config", "config", "-cert", "ca.pem", "-keyfile", "ca.key"];
  try {
    for (const [name, text] of Object.entries({ config: CA_CONFIG, index: "", number: "01" })) {
      writeFileSync(join(cwd, name), text);
    }
    const constraints = ["-addext", "basicConstraints=critical,CA:TRUE"];
    run(...request, ...NEW_KEY.p256, "-subj", "/O=Test/CN=root", "-keyout", "ca.key", "-out", "ca.pem", ...constraints);
    return work({
      root: read("ca.pem"),
      issue(host, { kind = NEW_KEY.p256, subject = `/CN=${host}`, extensions = [`subjectAltName=DNS:${host}`] } = {}) {
        const flags = [...kind, ...signer, ...extensions.flatMap((each) => ["-addext", each])];
        run(...request, ...flags, "-subj", subject, "-keyout", "leaf.key", "-out", "leaf.pem");
        return { chain: read("leaf.pem"), key: read("leaf.key") };
      },
      /** These three are about the certificate issued last. */
      keyAs: (...args) => run(...args, "-in", "leaf.key"),
      staple() {
        const responder = ["-index", "index", "-CA", "ca.pem", "-rsigner", "ca.pem", "-rkey", "ca.key", "-ndays", "7"];
        run("ocsp", ...responder, "-issuer", "ca.pem", "-cert", "leaf.pem", "-no_nonce", "-respout", "staple");
        return read("staple", "base64");
      },
      revoke() {
        run("ca", ...asCa, "-revoke", "leaf.pem", "-crl_reason", "keyCompromise");
        return run("ca", ...asCa, "-gencrl", "-crldays", "7");
      },
    });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** Key pairs by name: those that Envoy takes, and those that it does not, with a part of the reason. */
export const keyPairs = () =>
  withAuthority(({ root, issue, keyAs, staple, revoke }) => {
    const ec = issue("ec.test");
    const good = {
      "P-256 as PKCS #8": ec,
      "SEC 1": { ...ec, key: keyAs("ec") },
      "SEC 1 with no public key": { ...ec, key: keyAs("ec", "-no_public") },
      "after EC PARAMETERS": { ...ec, key: keyAs("ec", "-param_out") + keyAs("ec") },
      "with a chain, CRLF and comments": { ...ec, chain: `leaf\n${ec.chain}root\n${root}`.replaceAll("\n", "\r\n") },
      "both in one file": { chain: ec.key + ec.chain, key: ec.chain + ec.key },
      stapled: { ...ec, staple: staple() },
    };
    const encrypted = keyAs("pkey", "-aes128", "-passout", "pass:word");
    const crl = revoke();
    const rsa = issue("rsa.test", { kind: NEW_KEY.rsa });
    const pkcs1 = { ...rsa, key: keyAs("pkey", "-traditional") };
    const mustStaple = issue("must.test", { extensions: ["tlsfeature=status_request"] });
    const more = {
      RSA: rsa,
      "PKCS #1": pkcs1,
      "stapled as demanded": { ...mustStaple, staple: staple() },
      "P-384": issue("p384.test", { kind: NEW_KEY.p384 }),
      Ed25519: issue("ed.test", { kind: ["-newkey", "ed25519"] }),
      "no common name": issue("san.test", { subject: "/O=Test" }),
    };
    const bad = {
      "not PEM": [{ ...ec, chain: "hello" }, "the certificate is not PEM"],
      "cut short": [{ ...ec, chain: ec.chain.replace(/\n.*\n/, "\n") }, "the certificate is damaged"],
      "no key": [{ ...ec, key: ec.chain }, "the private key is not PEM"],
      "another's key": [{ ...ec, key: mustStaple.key }, "not that of the first certificate"],
      "a key of another type": [{ ...ec, key: rsa.key }, "not that of the first certificate"],
      "the root first": [{ ...ec, chain: root + ec.chain }, "not that of the first certificate"],
      encrypted: [{ ...ec, key: encrypted }, "encrypted"],
      "RSA of 1024 bits": [issue("weak.test", { kind: ["-newkey", "rsa:1024"] }), "2048"],
      "P-224": [issue("p224.test", { kind: ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-224"] }), "P-256"],
      nameless: [issue("", { subject: "/O=Test", extensions: [] }), "neither a common name"],
      "not for signing": [issue("ka.test", { extensions: ["keyUsage=keyAgreement"] }), "key usage"],
      "no staple though demanded": [mustStaple, "OCSP"],
    };
    return { good: { ...good, ...more }, bad, root, crl };
  });
