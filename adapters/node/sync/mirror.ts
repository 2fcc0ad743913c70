import { setTimeout } from "node:timers/promises";
import * as v from "valibot";
import { API_GATEWAY, inRevision, meshConfigMapName, resourceOf, type ResourceRef } from "../../../core/index.ts";
import { Issuer, ISSUER_KEY, ISSUER_KIND } from "../../api/resources/issuer.ts";
import { rowOf } from "../../api/resources/manifests.ts";
import { keyOfMeshRef } from "../../api/resources/storage.ts";
import { reasonOf } from "../failure.ts";
import { hasStatus, type KubeObject } from "../kubernetes/client.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import { ClusterSource, type Sink } from "../kubernetes/source.ts";
import { Courier, type Dial } from "./courier.ts";
import { Credentials } from "./credentials.ts";
import { Share } from "./share.ts";

/** Kubernetes has no watch for its keys. */
const KEYS_MS = 30_000;
const KEYS_RETRY_MS = 2000;

/** A deployment reads the default revision, so what was chosen here by another must not name it. */
function asDefaultRevision(object: KubeObject): KubeObject {
  if (inRevision(object, "default")) return object;
  const { metadata } = object;
  return { ...object, metadata: { ...metadata, labels: { ...metadata.labels, "istio.io/rev": "default" } } };
}

/** Copies a cluster into a share, and that to a server, until the cluster is closed. */
export async function mirror(cluster: Cluster, dial: Dial, options: { readonly secrets: boolean }): Promise<void> {
  const { log, signal, settings } = cluster;
  const share = new Share();
  const courier = new Courier(share, log, signal);
  const credentials = new Credentials();

  function copy(ref: ResourceRef, object: KubeObject | undefined): string[] {
    const { kind, namespace } = ref;
    const isSettings =
      kind === "ConfigMap" && namespace === settings.namespace && ref.name === meshConfigMapName(settings.revision);
    const name = isSettings ? "istio" : ref.name;
    const key = keyOfMeshRef({ kind, namespace, name });
    const isCredential = !isSettings && (kind === "Secret" || kind === "ConfigMap");
    // Any revision reads a Gateway API Gateway.
    const isWanted = (it: KubeObject) =>
      isCredential ? credentials.wants(it) : kind === API_GATEWAY || inRevision(it, settings.revision);
    const kept = object && isWanted(object) ? { ...object, metadata: { ...object.metadata, name } } : undefined;
    share.set(key, kept && rowOf({ value: asDefaultRevision(kept) })?.[1]);
    return credentials.note(key, kept);
  }

  function refsOf(credential: string): ResourceRef[] {
    const [kind = "", where = "", name = ""] = credential.split("/");
    if (kind !== "Secret" && kind !== "ConfigMap") return [];
    return (where === "*" ? source.namespaces() : [where]).map((namespace) => ({ kind, namespace, name }));
  }

  const write: Sink = ({ put, remove }) => {
    const affected = new Set([
      ...remove.flatMap((ref) => copy(ref, undefined)),
      ...put.flatMap((document) => {
        const ref = resourceOf(document);
        return ref ? copy(ref, document.value as KubeObject) : [];
      }),
    ]);
    for (const ref of [...affected].flatMap(refsOf)) {
      const found = source.get(ref);
      if (found) copy(ref, found.object);
    }
    courier.wake();
  };
  const source = new ClusterSource(cluster, write, { wants: (kind) => kind !== "Secret" || options.secrets });
  const issuer = followIssuer(cluster, (json) => {
    share.set(ISSUER_KEY, json);
    courier.wake();
  });
  await Promise.all([source.synced, issuer]);
  await courier.run(dial);
}

/** Resolves once the keys have been read. After that, the last ones read stand while the API server is away. */
async function followIssuer({ client, log, signal }: Cluster, set: (json: string) => void): Promise<void> {
  async function read(waitMs: number): Promise<void> {
    await setTimeout(waitMs, undefined, { signal });
    try {
      const { issuer } = await client.call<{ issuer: unknown }>("/.well-known/openid-configuration", { signal });
      // The document's jwks_uri is for outsiders, and may name a host that serves a copy.
      const { keys } = await client.call<{ keys: unknown }>("/openid/v1/jwks", { signal });
      set(JSON.stringify(v.parse(Issuer, { kind: ISSUER_KIND, issuer, keys })));
    } catch (error) {
      signal.throwIfAborted();
      log.warn({ reason: reasonOf(error) }, "cannot read the cluster's service-account keys");
      // An API server whose issuer is not an https URL publishes none.
      if (!hasStatus(error, 404)) await read(KEYS_RETRY_MS);
    }
  }
  await read(0);
  void (async () => {
    for (;;) await read(KEYS_MS);
  })().catch(() => {});
}
