import { sortedSet } from "../base/order.ts";
import { remembered } from "../base/remembered.ts";
import type { Gap } from "./types.ts";

/** What a comparison leaves out. Each thing is said once, with all the hosts that it concerns. */
export class Gaps {
  readonly #found = new Map<string, { readonly code: Gap["code"]; readonly hosts: Set<string> }>();

  add(code: Gap["code"], message: string, host?: string): void {
    const { hosts } = remembered(this.#found, message, () => ({ code, hosts: new Set<string>() }));
    if (host !== undefined) hosts.add(host);
  }

  list(): Gap[] {
    return Array.from(this.#found, ([message, { code, hosts }]) => ({
      code,
      message,
      ...(hosts.size > 0 && { hosts: sortedSet(hosts) }),
    }));
  }
}
