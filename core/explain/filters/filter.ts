import type { Any } from "@bufbuild/protobuf/wkt";
import type { Route, VirtualHost } from "../../gen/envoy/config/route/v3/route_pb.ts";
import type { Origin } from "../../model/origin.ts";
import type { End, HttpRequest, Note, Surroundings } from "../connection.ts";

/** The route that a request has for now. */
export interface Routed {
  readonly route?: Route | undefined;
  readonly virtualHost?: VirtualHost | undefined;
  /** The rule that the route was made from. */
  readonly origin?: Origin | undefined;
}

export interface Routing extends Surroundings {
  route(request: HttpRequest): Routed;
}

/** A share of requests that a filter answers itself, while the rest go on. */
export interface Abort {
  readonly percent: number;
  readonly note: Note;
  readonly end: End;
}

/** What one filter does to a connection or a request. */
export interface Effect<Passing> {
  readonly notes?: readonly Note[];
  readonly end?: End;
  /** Absent if it is unchanged. */
  readonly passed?: Passing;
  /** The route must be chosen again. */
  readonly reroutes?: boolean;
  readonly abort?: Abort;
  /** It either lets the request by, or ends it so. */
  readonly doubt?: { readonly note: Note; readonly end: End };
}

/** A filter, in its place. */
export interface Station extends Surroundings, Routed {
  readonly name: string;
  readonly config: Any;
  /** What the route or its virtual host says to this filter. */
  readonly override?: Any | undefined;
}

export const ending = (end: End, note: Note, earlier: readonly Note[] = []): { notes: Note[]; end: End } => ({
  notes: [...earlier, { ...note, verdict: end.verdict }],
  end,
});
