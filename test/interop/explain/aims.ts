// The words that rules are made of. Each comes with requests that lie just inside it and just outside.
import type { Dice } from "./dice.ts";

/** The parts of a request that a rule cares about. */
export interface Aim {
  /** A host's name. */
  readonly from?: string;
  readonly port?: number;
  readonly method?: string;
  readonly path?: string;
  readonly query?: string;
  readonly headers?: Readonly<Record<string, string | string[]>>;
  readonly claims?: Readonly<Record<string, unknown>>;
}

/** A part of a rule, and a request that comes close to it. */
export type Aimed<T = object> = readonly [T, Aim];

export const joinAims = (aims: readonly (Aim | undefined)[]): Aim =>
  aims.reduce<Aim>(
    (all, aim) => ({
      ...all,
      ...aim,
      headers: { ...all.headers, ...aim?.headers },
      claims: aim?.claims ? { ...all.claims, ...aim.claims } : all.claims,
    }),
    {},
  );

/** One object with the fields of all. */
export const allOf = (parts: readonly Aimed[]): Aimed => [
  Object.assign({}, ...parts.map(([part]) => part)),
  joinAims(parts.map(([, aim]) => aim)),
];

export const METHODS = ["GET", "POST", "PUT", "DELETE"];
export const PATHS = ["/api", "/api/v1", "/admin", "/items/7", "/static/app.js"];

/** Half of the time it is the path itself. */
export const nearPath = (dice: Dice, path: string): string =>
  dice.chance(0.5)
    ? path
    : dice.pick(
        `${path}/`,
        `${path}/more`,
        `${path}/more/7`,
        `${path}s`,
        path.slice(0, -1),
        path.toUpperCase(),
        `/${path}`,
        `/public/..${path}`,
        `/public/%2e%2E${path}`,
        `/public%2F..${path}`,
        `/public\\..${path}`,
        `/.${path}`,
        `${path}//more`,
        `${path};v=1`,
        `/%${path.charCodeAt(1).toString(16)}${path.slice(2)}`,
        `/old${path}`,
      );

const PATH_PATTERNS = {
  "/api/v[0-9]+": "/api/v1",
  "/items/\\d+(/.*)?": "/items/7",
  ".*\\.js": "/static/app.js",
  "(?i)/admin.*": "/admin",
  "/(api|admin)": "/api",
};

/** A regular expression, and a path that it matches. */
export const pathPattern = (dice: Dice) => dice.pick(...Object.entries(PATH_PATTERNS));

export const HEADERS = ["x-user", "x-tier"];
export const WORDS = ["ada", "gold"];

export const nearWord = (dice: Dice, word: string): string =>
  dice.chance(0.6) ? word : dice.pick(`${word}m`, `m${word}`, word.toUpperCase(), word.slice(0, -1), "");

/** Now and then a header is sent twice. */
export const nearHeader = (dice: Dice, name: string, word: string): Aim => ({
  headers: { [name]: dice.chance(0.1) ? dice.pick([word, "eve"], ["eve", word]) : nearWord(dice, word) },
});

export const ISSUERS = ["https://id.corp.test", "staff@corp.test"];
export const GROUPS = ["staff", "testers"];

export const nearGroup = (dice: Dice, group: string) =>
  dice.pick<unknown>(group, [group], ["sales", group], ["sales"], `${group}s`, `sales ${group}`, []);

/** Where the rules of one mesh leave their aims, under the name of the host or the app that they guard. */
export class Aims {
  readonly #aims = new Map<string, Aim[]>();

  add(name: string, aim: Aim): void {
    this.#aims.set(name, [...this.at(name), aim]);
  }

  at(name: string): Aim[] {
    return this.#aims.get(name) ?? [];
  }

  /** Keeps the aims, and gives the parts of the rule. */
  keep<T>(name: string, parts: readonly Aimed<T>[]): T[] {
    for (const [, aim] of parts) this.add(name, aim);
    return parts.map(([part]) => part);
  }
}
