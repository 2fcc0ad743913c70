import type { JsonObject } from "@bufbuild/protobuf";
import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { InsightService } from "../../../core/gen/luff/v1/insight_pb.ts";
import { MeshService } from "../../../core/gen/luff/v1/mesh_pb.ts";
import type { Diagnostic, Explanation, MeshRequest, Reach, ReachQuery } from "./types.ts";

export type Api = ReturnType<typeof apiWith>;

export const messageOf = (error: unknown): string => ConnectError.from(error).rawMessage;

export const isRefusal = (error: unknown): boolean =>
  [Code.Unauthenticated, Code.PermissionDenied].includes(ConnectError.from(error).code);

/** A Struct has no place for undefined. */
const structOf = (value: object) => JSON.parse(JSON.stringify(value)) as JsonObject;

export function apiWith(token: string) {
  const authorize: Interceptor = (next) => (request) => {
    request.header.set("authorization", `Bearer ${token}`);
    return next(request);
  };
  const transport = createConnectTransport({ baseUrl: new URL("..", location.href).href, interceptors: [authorize] });
  const insight = createClient(InsightService, transport);
  const mesh = createClient(MeshService, transport);
  return {
    watch: (signal: AbortSignal) => insight.watch({}, { signal }),
    proxies: async (signal: AbortSignal) => (await mesh.proxyStatus({}, { signal })).proxies,

    async reach(query: ReachQuery, signal: AbortSignal): Promise<Reach> {
      return (await insight.reach({ query: structOf(query) }, { signal })).reach as unknown as Reach;
    },

    check: async (signal: AbortSignal): Promise<{ diagnostics: readonly Diagnostic[]; omitted: number }> => {
      const { diagnostics, omitted } = await insight.check({}, { signal });
      return { diagnostics: diagnostics as unknown as Diagnostic[], omitted };
    },

    /** A text says what is wrong with the request. */
    async explain(request: MeshRequest, signal: AbortSignal): Promise<Explanation | string> {
      const { results } = await insight.explain({ requests: [structOf(request)] }, { signal });
      return results[0]!.error || (results[0]!.explanation as unknown as Explanation);
    },
  };
}
