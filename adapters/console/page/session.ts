/** The operator's token. It lasts as long as the tab, and no cookie holds it, so no other site can make use of it. */
const KEY = "luff-token";

export const isToken = (text: string): boolean => /^[\x21-\x7e]+$/.test(text);

export const storedToken = (): string | undefined => sessionStorage.getItem(KEY) ?? undefined;

export function storeToken(token: string | undefined): void {
  if (token === undefined) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, token);
}

/** A browser never sends a fragment. It is taken out of the address at once, so that a copied link has no token. */
export function adoptLinkedToken(): void {
  const token = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (token === undefined) return;
  history.replaceState(null, "", "#/graph");
  storeToken(token);
}
