import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { generatedFiles } from "../../scripts/deploy/index.ts";
import { REPOSITORY } from "../support/cli.ts";

test("deploy/ and the page of privileges are what npm run generate:deploy makes", () => {
  const paths = [...globSync("deploy/**/*.*", { cwd: REPOSITORY }), "docs/privileges.md"];
  const committed = paths.map((path) => [path, readFileSync(join(REPOSITORY, path), "utf8")]);
  expect(Object.fromEntries(committed)).toEqual(generatedFiles());
});
