/** The kubelet has no certificate, so it asks the agent, which makes the call from inside the pod. */
import { compareText } from "../../base/order.ts";
import { compact, isRecord } from "../../base/records.ts";
import { readYaml } from "../../ingest/text/yaml.ts";
import type { Container, Handler, Mapping } from "../../model/pod.ts";

export const PROBERS = "ISTIO_KUBE_APP_PROBERS";

const ACTIONS = ["httpGet", "tcpSocket", "grpc"] as const;

/** Takes the calls of one pod's containers, and remembers them for the agent. */
export class Probers {
  readonly #port: number;
  readonly #earlier: Mapping;
  readonly #calls = new Map<string, unknown>();

  /** `earlier` is what a previous injection told the agent. */
  constructor(agentPort: number, earlier: Container | undefined) {
    const value = readYaml(earlier?.env?.findLast(({ name }) => name === PROBERS)?.value ?? "", () => {});
    this.#port = agentPort;
    this.#earlier = isRecord(value) ? value : {};
  }

  /** The value of `ISTIO_KUBE_APP_PROBERS`, if it needs one. */
  get text(): string | undefined {
    const calls = [...this.#calls].toSorted(([a], [b]) => compareText(a, b));
    return calls.length > 0 ? JSON.stringify(Object.fromEntries(calls)) : undefined;
  }

  rewrite(container: Container): Container {
    const { name, lifecycle } = container;
    const taken = (handler: Handler | undefined, path: string) => handler && this.#take(handler, path, container);
    return compact({
      ...container,
      readinessProbe: taken(container.readinessProbe, `/app-health/${name}/readyz`),
      livenessProbe: taken(container.livenessProbe, `/app-health/${name}/livez`),
      startupProbe: taken(container.startupProbe, `/app-health/${name}/startupz`),
      lifecycle:
        lifecycle &&
        compact({
          ...lifecycle,
          postStart: taken(lifecycle.postStart, `/app-lifecycle/${name}/poststartz`),
          preStop: taken(lifecycle.preStop, `/app-lifecycle/${name}/prestopz`),
        }),
    });
  }

  #take(handler: Handler, path: string, { ports = [] }: Container): Handler {
    const action = ACTIONS.find((each) => handler[each]);
    if (!action) return handler;
    const call = handler[action]!;
    if (call.path === path && Object.hasOwn(this.#earlier, path)) {
      this.#calls.set(path, this.#earlier[path]);
      return { ...handler, httpGet: { ...call, port: this.#port } };
    }
    const named = ports.findLast(({ name }) => name === call.port)?.containerPort;
    const port = named ?? Number(call.port);
    // The agent can make neither call, so the kubelet is left to report what is wrong.
    if (Number.isNaN(port) || port === this.#port) return handler;
    this.#calls.set(
      path,
      compact({ [action]: { ...call, port }, timeoutSeconds: handler.timeoutSeconds || undefined }),
    );
    const scheme = handler.httpGet?.scheme && "HTTP";
    const httpGet = compact({ ...handler.httpGet, path, port: this.#port, scheme });
    return compact({ ...handler, httpGet, tcpSocket: undefined, grpc: undefined });
  }
}
