import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "../support/cli.ts";

/** All the manifests of one example mesh. */
export const exampleText = (name: string) =>
  globSync(join(REPOSITORY, "examples", name, "*.yaml"))
    .toSorted()
    .map((file) => readFileSync(file, "utf8"))
    .join("\n---\n");
