import { useMemo, useState } from "preact/hooks";
import type { ReachNode } from "../types.ts";
import type { Fields } from "./fields.ts";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const SCHEMES: Readonly<Record<string, string>> = { tcp: "tcp", tls: "tcp", grpc: "grpc" };

function suggestionsFor(nodes: readonly ReachNode[]): Partial<Record<keyof Fields, readonly string[]>> {
  const workloadsOf = (some: readonly ReachNode[]) => [...new Set(some.flatMap(({ workloads }) => workloads))];
  const { gateways = [], others = [] } = Object.groupBy(nodes, (it) => (it.kind === "gateway" ? "gateways" : "others"));
  return {
    from: workloadsOf(others),
    via: workloadsOf(gateways),
    method: METHODS,
    url: others.flatMap(({ host, ports }) =>
      ports.map(({ number, protocol }) => `${SCHEMES[protocol] ?? "http"}://${host}:${number}`),
    ),
  };
}

interface Props {
  readonly initial: Fields;
  readonly nodes: readonly ReachNode[] | undefined;
  readonly onSubmit: (fields: Fields) => void;
}

export function Form({ initial, nodes, onSubmit }: Props) {
  const [fields, setFields] = useState(initial);
  const lists = useMemo(
    () =>
      Object.entries(suggestionsFor(nodes ?? [])).map(([name, values]) => (
        <datalist key={name} id={`suggested-${name}`}>
          {values.map((value) => (
            <option value={value} />
          ))}
        </datalist>
      )),
    [nodes],
  );
  const bound = (name: keyof Fields, placeholder: string) => ({
    name,
    placeholder,
    value: fields[name],
    spellcheck: false,
    autocomplete: "off",
    onInput: ({ currentTarget: { value } }: { currentTarget: { value: string } }) =>
      setFields((last) => ({ ...last, [name]: value })),
  });

  function submit(event: Event): void {
    event.preventDefault();
    onSubmit({ ...fields });
  }

  return (
    <form class="card request" onSubmit={submit}>
      <h1>Explain a request</h1>
      <label>
        From
        <input required list="suggested-from" {...bound("from", "namespace/workload, or outside")} />
      </label>
      <label>
        URL
        <input required list="suggested-url" {...bound("url", "http://service:port/path")} />
      </label>
      <div class="pair">
        <label>
          Method
          <input list="suggested-method" {...bound("method", "GET")} />
        </label>
        <label>
          Through gateway
          <input list="suggested-via" {...bound("via", "none")} />
        </label>
      </div>
      <label>
        Headers
        <textarea rows={3} {...bound("headers", "name: value")} />
      </label>
      <label>
        Claims of a valid JWT
        <textarea rows={2} {...bound("claims", '{"iss": "…", "sub": "…"}')} />
      </label>
      <details open={Boolean(initial.address || initial.sourceAddress || initial.serviceAccount)}>
        <summary>More</summary>
        <label>
          Service account, for a client that the mesh lacks
          <input {...bound("serviceAccount", "the workload's own")} />
        </label>
        <label>
          Address dialled
          <input {...bound("address", "from the mesh's names")} />
        </label>
        <label>
          Client's address
          <input {...bound("sourceAddress", "the workload's own")} />
        </label>
      </details>
      <button class="primary">Explain</button>
      {lists}
    </form>
  );
}
