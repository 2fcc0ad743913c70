import * as fc from "fast-check";
import { expect, test } from "vitest";
import { CODES } from "../../core/index.ts";
import { apply, build, edit, Ledger, mesh, runs } from "../support/arbitraries.ts";

test("after any edits, a check equals that of a fresh build, has only listed codes, and keeps nothing", async () => {
  const codes = new Set<string>();
  await fc.assert(
    fc.property(mesh, fc.array(edit, { maxLength: 5 }), fc.boolean(), (manifests, edits, offline) => {
      const ledger = new Ledger(manifests);
      const live = build(ledger.documents, { offline });
      for (const step of edits) apply(live, ledger.record(step));
      const held = live.derived;
      const diagnostics = live.check();
      expect(live.derived).toBe(held);
      expect(diagnostics).toEqual(build(ledger.documents.toReversed(), { offline }).check());
      expect(diagnostics.filter(({ message }) => /undefined|\[object/.test(message))).toEqual([]);
      for (const { code } of diagnostics) codes.add(code);
    }),
    runs(30),
  );
  expect([...codes].filter((code) => !CODES.has(code))).toEqual([]);
  expect(codes.size).toBeGreaterThan(20);
});
