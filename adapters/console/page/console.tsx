import { useEffect, useMemo, useRef } from "preact/hooks";
import { apiWith } from "./api.ts";
import { DiagnosticsPage } from "./diagnostics.tsx";
import { ExplainPage } from "./explain/page.tsx";
import { reachLoader } from "./graph/load.ts";
import { GraphPage } from "./graph/page.tsx";
import { Icon } from "./icons.tsx";
import { useFetched, useLive } from "./live.ts";
import { ProxiesPage, stateOf } from "./proxies.tsx";
import { hrefOf, type Page, PAGES, useRoute } from "./route.ts";
import { switchTheme } from "./theme.ts";

const STATES = { connecting: "Connecting", live: "Live", lost: "Not live" };

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== "/" || (event.target as Element).closest("input, textarea")) return;
  event.preventDefault();
  document.querySelector<HTMLElement>("main input")?.focus();
}

export function Console({ token, onSignOut }: { token: string; onSignOut: (reason?: string) => void }) {
  const { page, params } = useRoute();
  const api = useMemo(() => apiWith(token), [token]);
  const live = useLive(api, onSignOut);

  // The form needs the graph's names only once.
  const reachTick = useRef(live.mesh);
  if (page === "graph" || (page === "explain" && reachTick.current === undefined)) reachTick.current = live.mesh;
  const reach = useFetched(
    useMemo(() => reachLoader(api), [api]),
    reachTick.current,
  );
  const proxies = useFetched(api.proxies, live.proxies, page === "proxies");
  const checked = useFetched(api.check, live.mesh, page === "diagnostics");

  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);
  useEffect(() => void (document.title = `${PAGES[page]} · Luff`), [page]);

  const alerts: Partial<Record<Page, number>> = {
    proxies: proxies.value?.filter((proxy) => stateOf(proxy) === "rejected").length,
    diagnostics: checked.value?.diagnostics.filter(({ severity }) => severity !== "info").length,
  };
  return (
    <>
      <header class="bar">
        <a class="brand" href={hrefOf("graph")}>
          <img src="icon.svg" alt="" width="24" height="24" /> Luff
        </a>
        <nav aria-label="Pages">
          {(Object.keys(PAGES) as Page[]).map((each) => (
            <a key={each} href={hrefOf(each)} aria-current={each === page ? "page" : undefined}>
              {PAGES[each]}
              {alerts[each] ? <span class={`count ${each === "proxies" ? "bad" : "warn"}`}>{alerts[each]}</span> : null}
            </a>
          ))}
        </nav>
        <span class={`pulse ${live.state}`} role="status">
          {STATES[live.state]}
        </span>
        <button type="button" class="quiet" aria-label="Switch between light and dark" onClick={switchTheme}>
          <Icon name="theme" />
        </button>
        <button type="button" class="quiet" onClick={() => onSignOut()}>
          Sign out
        </button>
      </header>
      {live.state === "lost" && (
        <p class="stale">
          <strong>What is shown may be out of date.</strong> {live.reason}
        </p>
      )}
      {page === "graph" && <GraphPage api={api} tick={live.mesh} fetched={reach} params={params} />}
      {page === "explain" && <ExplainPage api={api} tick={live.mesh} nodes={reach.value?.nodes} params={params} />}
      {page === "proxies" && <ProxiesPage fetched={proxies} />}
      {page === "diagnostics" && <DiagnosticsPage fetched={checked} />}
    </>
  );
}
