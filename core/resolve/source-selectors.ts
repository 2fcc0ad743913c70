import type { Labels } from "../base/labels.ts";
import type { RouteSet } from "../model/route.ts";
import { maySelect, selectorKey } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";

const sourceSelectors = ({ http, tcp, tls }: RouteSet): Labels[] =>
  [...http, ...tcp, ...tls].flatMap(({ matches }) =>
    matches.flatMap(({ sourceLabels }) => (sourceLabels ? [sourceLabels] : [])),
  );
const bySourceLabels = (routeSet: RouteSet) => sourceSelectors(routeSet).map((selector) => selectorKey("", selector));

/** At least the routes' `sourceLabels` that match `labels`. */
export const sourceSelectorsFor = (mesh: Mesh, labels: Labels): Labels[] =>
  maySelect(mesh.routeSets, bySourceLabels, "", labels).flatMap(sourceSelectors);
