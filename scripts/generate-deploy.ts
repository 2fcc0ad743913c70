// Writes the Helm chart, the roles in deploy/ and docs/privileges.md.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { generatedFiles } from "./deploy/index.ts";

const files = Object.entries(generatedFiles());
rmSync("deploy/luff", { recursive: true, force: true });
for (const [path, text] of files) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
