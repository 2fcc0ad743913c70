import type { Settings } from "../../model/facts.ts";
import type {
  InjectionDefaults,
  InjectorConfig,
  InjectorOptions,
  ProxyConfig,
  ProxyIds,
} from "../../model/injection.ts";
import type { Labels } from "../../base/labels.ts";
import type { MeshConfig } from "../../model/mesh-config.ts";
import { fieldOf } from "../../ingest/locate.ts";
import { isError, type Problem } from "../../ingest/problem.ts";

/** All that decides a pod's proxy, beside the pod. */
export interface Injector {
  readonly config: InjectorConfig;
  readonly options: InjectorOptions;
  readonly settings: Settings;
  readonly mesh: MeshConfig;
  readonly defaults: InjectionDefaults;
  /** The ProxyConfig resources for a pod, weakest first. Its annotation comes between the two. */
  proxyConfigs(namespace: string, labels: Labels): { readonly wide: ProxyConfig[]; readonly own: ProxyConfig[] };
  proxyIds(namespace: string): Partial<ProxyIds>;
  /** Whether that node can run native sidecars or, if it is not known, every node can. */
  runsNativeSidecars(nodeName: string | undefined): boolean;
}

export interface Refused {
  readonly type: "refused";
  readonly problems: readonly Problem[];
  readonly message: string;
}

export const problemText = ({ path, message }: Problem): string =>
  path.length > 0 ? `${fieldOf(path)}: ${message}` : message;

const MAX_NAMED = 10;

export function refused(found: readonly Problem[]): Refused {
  const problems = found.filter(isError);
  const rest = problems.length > MAX_NAMED ? [`and ${problems.length - MAX_NAMED} more`] : [];
  return { type: "refused", problems, message: [...problems.slice(0, MAX_NAMED).map(problemText), ...rest].join("; ") };
}
