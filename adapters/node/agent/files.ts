import fs from "node:fs";
import { basename, join, resolve } from "node:path";
import { Failure, reasonOf } from "../failure.ts";
import { checkCredentials, type Credentials } from "./credentials.ts";

const NAMES = { key: "key.pem", chain: "cert-chain.pem", roots: "root-cert.pem", retired: "retired-roots.pem" };
const LINKED = [NAMES.key, NAMES.chain, NAMES.roots];
const CURRENT = "current";
const GENERATIONS = ".generations";

/** Absolute, so that their reader may start in any directory. */
export const credentialPaths = (dir: string) => ({
  key: resolve(dir, NAMES.key),
  chain: resolve(dir, NAMES.chain),
  roots: resolve(dir, NAMES.roots),
});

/**
 * Each renewal is a directory that never changes, and the files that readers know are links through `current`.
 * One rename therefore replaces them all, and a crash leaves either the old set or the new.
 */
export class CredentialFiles {
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
    try {
      for (const name of LINKED) this.#expectOwn(name, join(CURRENT, name));
      this.#expectOwn(CURRENT, `${GENERATIONS}/`);
      fs.mkdirSync(join(dir, GENERATIONS), { recursive: true, mode: 0o700 });
    } catch (error) {
      throw new Failure(`cannot use the directory ${dir}: ${reasonOf(error)}`);
    }
  }

  /** Undefined before the first certificate. Throws if the files are damaged. */
  read(): Credentials | undefined {
    if (!this.#exists(CURRENT)) return undefined;
    const text = (name: string) => fs.readFileSync(join(this.#dir, CURRENT, name), "utf8");
    const { key, chain, roots, retired } = NAMES;
    const credentials = { key: text(key), chain: text(chain), roots: text(roots), retired: text(retired) };
    checkCredentials(credentials);
    return credentials;
  }

  write(credentials: Credentials): void {
    const [generations, current] = [join(this.#dir, GENERATIONS), join(this.#dir, CURRENT)];
    // The outgoing generation stays until the next write, for a reader that has just resolved `current`.
    const outgoing = this.#exists(CURRENT) && basename(fs.readlinkSync(current));
    for (const name of fs.readdirSync(generations)) {
      if (name !== outgoing) fs.rmSync(join(generations, name), { recursive: true });
    }
    const generation = fs.mkdtempSync(`${generations}/`);
    for (const [field, name] of Object.entries(NAMES)) {
      fs.writeFileSync(join(generation, name), credentials[field as keyof Credentials], { mode: 0o600, flush: true });
    }
    const link = join(generations, "link");
    fs.symlinkSync(join(GENERATIONS, basename(generation)), link);
    fs.renameSync(link, current);
    for (const name of LINKED) if (!this.#exists(name)) fs.symlinkSync(join(CURRENT, name), join(this.#dir, name));
  }

  #exists(name: string): fs.Stats | undefined {
    return fs.lstatSync(join(this.#dir, name), { throwIfNoEntry: false });
  }

  #expectOwn(name: string, target: string): void {
    const found = this.#exists(name);
    if (!found || (found.isSymbolicLink() && fs.readlinkSync(join(this.#dir, name)).startsWith(target))) return;
    throw new Error(`it holds a ${name} that the agent did not write and would replace`);
  }
}
