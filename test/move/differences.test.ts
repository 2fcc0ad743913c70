import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CODES, MOVE_CODES } from "../../core/index.ts";
import { REASONS } from "../../parity/known.ts";
import { ownScenarios } from "../../parity/scenario.ts";
import { CASES } from "./cases.ts";
import { istiod, moveOf, objectsIn } from "./support.ts";

const page = (name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), "utf8");
const FELT = Object.keys(REASONS).filter((name) => REASONS[name].effect !== "None");

describe("against the scenarios that were compared with istiod", () => {
  const results = Array.from(ownScenarios(), ([name, read]) => {
    const { objects, ambient, known } = read();
    const { codes } = moveOf([...objects, istiod()], { ambient });
    return { name, cited: FELT.filter((it) => known.some(({ reason }) => reason === it)), codes };
  });

  test("each difference that istiod showed is reported", () => {
    const missed = results.flatMap(({ name, cited, codes }) =>
      cited.filter((it) => !codes.includes(`move-${it}`)).map((it) => `${name} ${it}`),
    );
    // The listeners differ in shape there, but no two services clash, so no traffic does.
    expect(missed).toEqual(["routes/dual-stack listener-per-address"]);
  });

  test("and hardly any other", () => {
    const extra = results.flatMap(({ name, cited, codes }) =>
      FELT.filter((it) => codes.includes(`move-${it}`) && !cited.includes(it) && !REASONS[it].everywhere[0]).map(
        (it) => `${name} ${it}`,
      ),
    );
    // A scenario compares only the proxies that it names, and a check judges them all.
    expect(extra).toEqual([
      "addresses/entry-endpoints entry-address-domains",
      "cluster/credential-names unselected-credential",
      "patches/cluster-additions unsound-patch",
      "policy/host-bits tunnelled-source-address",
      "upstreams/credential-gateway unselected-credential",
      "waypoint/egress unselected-credential",
    ]);
  });

  test("every code is shown by a scenario or a case", () => {
    const shown = new Set([
      ...results.flatMap(({ cited, codes }) => codes.filter((code) => cited.includes(code.slice("move-".length)))),
      ...CASES.map(({ code }) => `move-${code}`),
    ]);
    expect([...MOVE_CODES.keys()].filter((code) => !shown.has(code))).toEqual([]);
  });
});

describe.each(CASES)("move-$code", ({ code, text = "", pair, deployment, says, count = 1 }) => {
  const found = (side) => {
    const chosen = (it) => it.replace("¶", pair?.[side] ?? "");
    const objects = [...objectsIn(chosen(text)), ...(deployment?.[side] ?? [istiod()])];
    return moveOf(objects).lines.filter((line) => line.split(" ")[1] === `move-${code}`);
  };
  test("is reported where it is in use, and not in the nearest case where it is not", () => {
    expect([found(0), found(1)]).toEqual([Array(count).fill(expect.stringMatching(says)), []]);
  });
});

describe("the manual", () => {
  test("says of each difference how it is detected, or why it cannot be", () => {
    const [compared] = page("compatibility").split("## What Luff does not act on");
    const rows = compared.split("\n").filter((line) => /^\| (?!Case \|)/.test(line));
    const isAnswered = (row) => {
      const cell = row.slice(0, -2).split(" | ").at(-1);
      const codes = Array.from(cell.matchAll(/`([a-z-]+)`/g), ([, code]) => code);
      if (codes[0]) return cell.startsWith("`") && codes.every((code) => MOVE_CODES.has(code) || CODES.has(code));
      return /^(?:No effect$|Not detectable: \w)/.test(cell);
    };
    expect(rows.length).toBeGreaterThan(Object.keys(REASONS).length);
    expect(rows.filter((row) => !isAnswered(row))).toEqual([]);
  });

  test("has every code, with its severity and its words", () => {
    const rows = page("move").match(/^\| `move-.*$/gm)!;
    expect(rows.map((row) => row.toLowerCase())).toEqual(
      Array.from(MOVE_CODES, ([code, it]) =>
        `| \`${code}\` | ${it.severity} | ${it.effect} | ${it.advice} |`.toLowerCase(),
      ),
    );
  });
});
