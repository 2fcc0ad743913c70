import { useEffect, useState } from "preact/hooks";

export const PAGES = { graph: "Graph", explain: "Explain", proxies: "Proxies", diagnostics: "Diagnostics" } as const;
export type Page = keyof typeof PAGES;

export interface Route {
  readonly page: Page;
  readonly params: URLSearchParams;
}

/** All that a view depends on is in the fragment, so any of them can be linked to and none reaches a server's log. */
export function hrefOf(page: Page, params: Readonly<Record<string, string | undefined>> = {}): string {
  const query = new URLSearchParams(Object.entries(params).flatMap(([key, value]) => (value ? [[key, value]] : [])));
  return `#/${page}${query.size > 0 ? `?${query.toString()}` : ""}`;
}

function currentRoute(): Route {
  const [, page = "", query] = /^#\/(\w*)\??(.*)$/.exec(location.hash) ?? [];
  return { page: Object.hasOwn(PAGES, page) ? (page as Page) : "graph", params: new URLSearchParams(query) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
