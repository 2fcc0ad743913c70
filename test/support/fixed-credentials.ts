import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fromHex } from "@exodus/bytes/hex.js";
import { toPem } from "../../core/identity/pem.ts";
import { parseManifests } from "../../core/index.ts";

const template = readFileSync(join(import.meta.dirname, "../runtimes/meshes/cluster.yaml"), "utf8");

/** SEC 1 on P-256, with a hash for its number. */
const key = toPem(
  "EC PRIVATE KEY",
  fromHex(`30310201010420${createHash("sha256").update("luff").digest("hex")}a00a06082a8648ce3d030107`),
);

/** A key pair that is the same in every run, so that a seed gives the same mesh. */
export const FIXED = { chain: parseManifests(template).documents[0].value.stringData["tls.crt"], key };

export const CLUSTER_MESH = template.replace("FIXED_KEY", JSON.stringify(key));
