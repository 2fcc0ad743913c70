import { setImmediate } from "node:timers/promises";
import { type Call, type Collection, hasStatus, type KubeClient, KubeError, pathOf } from "./client.ts";

export const PAGE = 500;

interface List<Full> {
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  /** Null in an empty list of metadata. */
  readonly items: readonly Full[] | null;
}

/** Visits each page while the server makes the next, and resolves to the list's resource version. */
export async function listPages<Full>(
  client: KubeClient,
  collection: Collection,
  call: Call,
  visit: (objects: readonly Full[], isLast: boolean) => void,
): Promise<string> {
  const ask = (from?: string) =>
    client.call<List<Full>>(pathOf(collection), { ...call, query: { ...call.query, continue: from } });
  for (let asked = ask(call.query?.continue); ;) {
    const { metadata, items } = await asked;
    if (metadata.continue) {
      asked = ask(metadata.continue);
      asked.catch(() => {});
      // The request leaves at the end of this turn.
      await setImmediate();
    }
    visit(items ?? [], !metadata.continue);
    if (!metadata.continue) return metadata.resourceVersion;
  }
}

/** For a list that no watch follows. If it outlasts its snapshot, the rest comes from a newer one. */
export async function listEach<Full>(
  client: KubeClient,
  collection: Collection,
  call: Call,
  visit: (object: Full) => void,
): Promise<void> {
  for (let from: string | undefined; ;) {
    try {
      const rest = { ...call, query: { ...call.query, continue: from } };
      await listPages<Full>(client, collection, rest, (objects) => objects.forEach((it) => visit(it)));
      return;
    } catch (error) {
      if (!(error instanceof KubeError && error.status === 410 && error.resumeFrom)) throw error;
      from = error.resumeFrom;
    }
  }
}

/** Lists, once, the first of a kind's collections that is served, if any is. Resolves to false if the user may not. */
export async function listServed<Full>(
  client: KubeClient,
  collections: readonly Collection[],
  { fieldSelector, metadataOnly }: { readonly fieldSelector?: string; readonly metadataOnly?: boolean },
  visit: (object: Full, collection: Collection) => void,
): Promise<boolean> {
  const call = { query: { limit: `${PAGE}`, fieldSelector }, metadataOnly };
  for (const collection of collections) {
    try {
      await listEach<Full>(client, collection, call, (object) => visit(object, collection));
      return true;
    } catch (error) {
      if (hasStatus(error, 404)) continue;
      if (!hasStatus(error, 403)) throw error;
      // A server refuses before it looks for the kind, and a role need not name CRDs that the cluster lacks.
      if (collection.apiVersion === "v1" || (await client.serves(collection))) return false;
    }
  }
  return true;
}
