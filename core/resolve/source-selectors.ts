import type { Labels } from "../base/labels.ts";
import type { RouteSet } from "../model/route.ts";
import { maySelect, selectorKey } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";

const sourceSelectors = (routeSet: RouteSet): Labels[] =>
  routeSet.http.flatMap((route) =>
    route.matches.map((match) => match.sourceLabels).filter((labels) => labels !== undefined),
  );
const bySourceLabels = (routeSet: RouteSet) => sourceSelectors(routeSet).map((selector) => selectorKey("", selector));

/** At least the routes' `sourceLabels` that match `labels`. */
export const sourceSelectorsFor = (mesh: Mesh, labels: Labels): Labels[] =>
  maySelect(mesh.routeSets, bySourceLabels, "", labels).flatMap(sourceSelectors);
