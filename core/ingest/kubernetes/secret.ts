/** Secrets and CA ConfigMaps. No message here quotes a value. */
import { fromBase64, toBase64 } from "@exodus/bytes/base64.js";
import { utf8fromStringLoose, utf8toStringLoose } from "@exodus/bytes/utf8.js";
import * as v from "valibot";
import { interner } from "../../base/interner.ts";
import { compact, isRecord } from "../../base/records.ts";
import type { Facts } from "../../model/facts.ts";
import { refKey, type ResourceRef } from "../../model/origin.ts";
import { type KeyPair, type Roots, ROOTS_SUFFIX } from "../../model/secret.ts";
import { errorAt } from "../problem.ts";
import { kubernetesResource, metadata, type Reader, reader } from "../resource.ts";
import { anything, text } from "../schema/scalars.ts";
import type { Schema } from "../schema/structure.ts";

const STAPLE = "tls.ocsp-staple";
const LOGINS = ".dockerconfigjson";
const LOGINS_TYPE = "kubernetes.io/dockerconfigjson";

/** Each with the keys that it needs and one that may go with them. Of two spellings, the first wins. */
const KEY_PAIRS = [{ needs: ["cert", "key"] }, { needs: ["tls.crt", "tls.key"], extra: STAPLE }] as const;
const ROOTS = [
  { needs: ["cacert"], extra: "crl" },
  { needs: ["ca.crt"], extra: "ca.crl" },
] as const;

interface Spelling {
  readonly needs: readonly string[];
  readonly extra?: string;
}

const SECRET_PARTS: readonly (readonly Spelling[])[] = [KEY_PAIRS, ROOTS, [{ needs: [LOGINS] }]];

const spellingIn = (data: Readonly<Record<string, unknown>>, spellings: readonly Spelling[]) =>
  spellings.find(({ needs }) => needs.every((key) => data[key]));

/** The entries of a Secret's or a ConfigMap's data that a proxy could use. */
export function credentialData(kind: "Secret" | "ConfigMap", data: unknown): Record<string, unknown> {
  if (!isRecord(data)) return {};
  const found = (kind === "Secret" ? SECRET_PARTS : [ROOTS]).flatMap((spellings) => spellingIn(data, spellings) ?? []);
  const keys = found.flatMap(({ needs, extra }) => (extra && data[extra] ? [...needs, extra] : needs));
  return Object.fromEntries(keys.map((key) => [key, data[key]]));
}

/** A Secret named for roots counts even without any, since it keeps those of the plain name from being trusted. */
export function holdsCredentials(kind: "Secret" | "ConfigMap", value: unknown): boolean {
  if (!isRecord(value)) return false;
  const { data, stringData, metadata: meta } = value;
  const all = Object.assign({}, ...[value, data, stringData].filter(isRecord)) as object;
  const name = kind === "Secret" && isRecord(meta) ? meta.name : undefined;
  return Object.keys(credentialData(kind, all)).length > 0 || (typeof name === "string" && name.endsWith(ROOTS_SUFFIX));
}

function fromWrappedBase64(value: string): Uint8Array | undefined {
  try {
    return fromBase64(value.replace(/\s+/g, ""), { padding: true });
  } catch {
    return undefined;
  }
}

const KNOWN_KEYS = SECRET_PARTS.flat().flatMap(({ needs, extra }) => (extra ? [...needs, extra] : needs));

function entries(what: string, decode: (value: string) => Uint8Array | undefined): Schema<Record<string, Uint8Array>> {
  const entry = v.pipe(
    v.string(`must be ${what}`),
    v.transform(decode),
    v.instance(Uint8Array, `must be ${what}; plain text belongs in stringData`),
  );
  return v.pipe(
    v.custom<Readonly<Record<string, unknown>>>(isRecord, "must be a mapping"),
    v.transform((data) => Object.fromEntries(KNOWN_KEYS.flatMap((key) => (data[key] ? [[key, data[key]]] : [])))),
    v.record(v.string(), entry),
  );
}

const encoded = entries("base64", fromWrappedBase64);
const plain = entries("a string", utf8fromStringLoose);

type Data = Readonly<Record<string, Uint8Array | undefined>>;

const textOf = (bytes: Uint8Array | undefined) => bytes && utf8toStringLoose(bytes);

function keyPairIn(data: Data): KeyPair | undefined {
  const { needs, extra } = spellingIn(data, KEY_PAIRS) ?? {};
  const [chain, key] = needs?.map((name) => textOf(data[name])) ?? [];
  const staple = extra && data[extra];
  return chain && key ? compact({ chain, key, staple: staple && toBase64(staple) }) : undefined;
}

/** Kubernetes puts the same roots in every namespace. */
const shared = interner();

function rootsIn(data: Data): Roots | undefined {
  const { needs, extra } = spellingIn(data, ROOTS) ?? {};
  return needs && compact({ certificates: shared(textOf(data[needs[0]!])!), crl: textOf(data[extra!]) });
}

const readAnySecret = reader(
  kubernetesResource({ metadata, type: text, immutable: anything, data: encoded, stringData: plain }),
  ({ type, data, stringData }, { entity }) => {
    const all = { ...data, ...stringData };
    const registryLogins = type === LOGINS_TYPE ? textOf(all[LOGINS]) : undefined;
    // Nothing is ranked by a Secret's age, so a follower of a cluster need not keep it.
    const row = { ...entity, created: 0, keyPair: keyPairIn(all), roots: rootsIn(all), registryLogins };
    return { secrets: [compact(row)] };
  },
);

/** It exists, and what it holds is unknown. */
export const withheldSecret = (ref: ResourceRef): Facts => ({
  secrets: [{ id: refKey(ref), origin: ref, created: 0, withheld: true }],
});

/** As in Kubernetes, what the data holds is no reason to refuse it. That is judged when something names it. */
export const readSecret: Reader = (value, reading) => {
  if (!holdsCredentials("Secret", value)) return {};
  if (!isRecord(value) || !isRecord(value.sops)) return readAnySecret(value, reading);
  // A repository keeps it so, and what applies it decrypts it.
  if (reading.settings.offline) return withheldSecret(reading.ref);
  reading.problems.push(errorAt(["sops"], "this Secret is encrypted with SOPS; decrypt it first"));
  return {};
};

export const readRootsConfigMap = reader(
  kubernetesResource({ metadata, immutable: anything, data: plain, binaryData: anything }),
  ({ data = {} }, { entity }) => ({ secrets: [{ ...entity, created: 0, roots: rootsIn(data) }] }),
);
