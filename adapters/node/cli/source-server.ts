import type { JsonObject } from "@bufbuild/protobuf";
import type { Client } from "@connectrpc/connect";
import { type Answer, type Diagnostic, type Document, insightApi, type MeshRequest } from "../../../core/index.ts";
import { EXPLAIN_BATCH } from "../../api/insight/limits.ts";
import { Failure } from "../failure.ts";
import type { ServerFlags } from "./api-commands.ts";
import { withClient } from "./client.ts";
import { progress } from "./progress.ts";
import type { MeshCopy } from "./sources.ts";

type Insight = Client<typeof insightApi.InsightService>;

const EXPORT_ATTEMPTS = 5;

function documentOf({ manifest, cluster }: insightApi.ExportResponse_Resource, followsCluster: boolean): Document {
  const value = JSON.parse(manifest) as { readonly kind?: string };
  const discovered = followsCluster || cluster !== "";
  return { value, cluster: cluster || undefined, discovered, withheld: value.kind === "Secret" };
}

async function exportPages(client: Insight): Promise<insightApi.ExportResponse[]> {
  const pages = [await client.export({})];
  for (let pageToken; (pageToken = pages.at(-1)!.nextPageToken);) {
    progress.show("Copying the mesh", pages.flatMap(({ resources }) => resources).length);
    pages.push(await client.export({ pageToken }));
  }
  return pages;
}

/** For work that would hold up the server's proxies, such as trying a change. */
export const copyOfServer = (flags: ServerFlags): Promise<MeshCopy> =>
  withClient(insightApi.InsightService, flags, async (client) => {
    let pages = await exportPages(client);
    const isWhole = () => pages.every(({ version }) => version === pages[0]!.version);
    for (let attempt = 1; !isWhole() && attempt < EXPORT_ATTEMPTS; attempt++) pages = await exportPages(client);
    const { settings = {}, followsCluster } = pages[0]!;
    const documents = pages.flatMap(({ resources }) => resources.map((each) => documentOf(each, followsCluster)));
    const unlistedKinds = followsCluster ? ["Secret", "ConfigMap"] : [];
    const notes = [
      ...(isWhole() ? [] : ["The mesh kept changing while it was copied, so the copy mixes its versions."]),
      ...(followsCluster ? ["The server's remote clusters are not copied, and credentials are taken to exist."] : []),
    ];
    return { settings: { ...settings, unlistedKinds }, documents, faults: [], running: true, notes };
  });

export const explainOnServer = (flags: ServerFlags, requests: readonly MeshRequest[]): Promise<Answer[]> =>
  withClient(insightApi.InsightService, flags, async (client) => {
    const answers: Answer[] = [];
    for (let done = 0; done < requests.length; done += EXPLAIN_BATCH) {
      progress.show("Explaining requests", done, requests.length);
      const batch = JSON.parse(JSON.stringify(requests.slice(done, done + EXPLAIN_BATCH))) as JsonObject[];
      const { results } = await client.explain({ requests: batch });
      if (results.length !== batch.length) throw new Failure(`${flags.server.origin} did not answer every request`);
      answers.push(...results.map(({ explanation, error }) => (explanation ? { explanation } : { error }) as Answer));
    }
    return answers;
  });

/** `omitted` counts those past the server's limit, which are the least severe. */
export const checkOnServer = (flags: ServerFlags): Promise<{ diagnostics: Diagnostic[]; omitted: number }> =>
  withClient(insightApi.InsightService, flags, async (client) => {
    const { diagnostics, omitted } = await progress.during("Checking the mesh", () => client.check({}));
    return { diagnostics: diagnostics as unknown as Diagnostic[], omitted };
  });
