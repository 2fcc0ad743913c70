import { spawnSync } from "node:child_process";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { checkKeyPair, checkRoots } from "../../core/identity/credentials.ts";
import { keyPairs } from "../secrets/support.ts";
import { runs } from "../support/arbitraries.ts";
import { folder } from "../support/cli.ts";
import { ENVOY } from "./harness/peers.ts";

const { good, bad, root, crl } = keyPairs();
const inline = (inlineString) => inlineString && { inlineString };

/** Envoy's reason for refusing these credentials, if it has one. In this mode it opens no socket. */
function refusalOf(credentials) {
  const listeners = credentials.map(({ chain, key, staple, certificates, crl: list }, index) => {
    const pair = chain ? { chain, key } : good["SEC 1"];
    const ocspStaple = staple && { inlineBytes: staple };
    const typedConfig = {
      "@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext",
      commonTlsContext: {
        tlsCertificates: [{ certificateChain: inline(pair.chain), privateKey: inline(pair.key), ocspStaple }],
        validationContext: certificates && { trustedCa: inline(certificates), crl: inline(list) },
      },
    };
    const address = { socketAddress: { address: "127.0.0.1", portValue: 1024 + index } };
    return { address, filterChains: [{ transportSocket: { name: "tls", typedConfig } }] };
  });
  const file = join(folder({ "envoy.json": JSON.stringify({ staticResources: { listeners } }) }), "envoy.json");
  const { status, stderr } = spawnSync(ENVOY, ["--mode", "validate", "-c", file, "-l", "error"], { encoding: "utf8" });
  return status === 0 ? undefined : stderr.slice(-1500);
}

const usable = (checked) => checked.filter((it) => typeof it !== "string");

test("Envoy takes every key pair that Luff would send", () => {
  expect(refusalOf(Object.values(good).map(checkKeyPair))).toBeUndefined();
});

test.each(["another's key", "RSA of 1024 bits", "P-224", "nameless", "not for signing", "no staple though demanded"])(
  "Envoy too refuses a key pair: %s",
  (name) => expect(refusalOf([bad[name][0]])).toBeDefined(),
);

test("Envoy takes whatever Luff would send of credentials with one byte changed", async () => {
  const { seed, numRuns } = runs(150);
  const edit = fc.noBias(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 255 })));
  const edits = await fc.sample(edit, { seed, numRuns });
  const damaged = (text) =>
    edits.map(([at, mask]) =>
      text.replace(/(?<=^|-----\n)[^-]{64,}/, (body) => {
        const bytes = Buffer.from(body, "base64");
        bytes[at % bytes.length] ^= mask;
        return bytes.toString("base64") + (body.endsWith("\n") ? "\n" : "");
      }),
    );
  const pairs = [good["SEC 1"], good.RSA, good.Ed25519, good["no common name"]].flatMap((pair) => [
    ...damaged(pair.chain).map((chain) => ({ ...pair, chain })),
    ...damaged(pair.key).map((key) => ({ ...pair, key })),
  ]);
  const stapled = damaged(good.stapled.staple).map((staple) => ({ ...good.stapled, staple }));
  const roots = [
    ...damaged(root).map((certificates) => ({ certificates })),
    ...damaged(crl).map((list) => ({ certificates: root, crl: list })),
  ];
  const sent = [...usable([...pairs, ...stapled].map(checkKeyPair)), ...usable(roots.map(checkRoots))];
  expect(sent.length).toBeGreaterThan(numRuns);
  expect(sent.length).toBeLessThan(pairs.length + stapled.length + roots.length);
  expect(refusalOf(sent)).toBeUndefined();
});
