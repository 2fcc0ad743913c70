import { useMemo, useState } from "preact/hooks";
import type { Api } from "../api.ts";
import { useFetched } from "../live.ts";
import { Empty, Problem } from "../parts.tsx";
import type { ReachNode } from "../types.ts";
import { Answer } from "./answer.tsx";
import { type Fields, fieldsIn, linkTo, requestOf } from "./fields.ts";
import { Form } from "./form.tsx";

interface Props {
  readonly api: Api;
  readonly tick: string | undefined;
  readonly nodes: readonly ReachNode[] | undefined;
  readonly params: URLSearchParams;
}

function parsed(fields: Fields) {
  try {
    return fields.from && fields.url ? { request: requestOf(fields) } : {};
  } catch (error) {
    return { fault: (error as Error).message };
  }
}

function Asking({ api, tick, nodes, params }: Props) {
  const [fields, setFields] = useState(() => fieldsIn(params));
  const { request, fault } = useMemo(() => parsed(fields), [fields]);
  const load = useMemo(() => request && ((signal: AbortSignal) => api.explain(request, signal)), [request]);
  const { value, error } = useFetched(load, tick);

  function ask(asked: Fields): void {
    history.replaceState(null, "", linkTo(asked));
    setFields(asked);
  }

  return (
    <main class="explain">
      <Form initial={fields} nodes={nodes} onSubmit={ask} />
      <div class="answer" aria-live="polite">
        <Problem>{fault ?? error ?? (typeof value === "string" ? value : undefined)}</Problem>
        {request && typeof value === "object" && <Answer request={request} explanation={value} />}
        {!request && !fault && (
          <Empty title="What happens to a request, and why?">
            Luff follows it through the configuration of each proxy on its way. Nothing is sent.
          </Empty>
        )}
      </div>
    </main>
  );
}

/** A link that is followed starts afresh. */
export const ExplainPage = (props: Props) => <Asking key={props.params} {...props} />;
