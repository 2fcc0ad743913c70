import { existsSync } from "node:fs";
import { Failure } from "../failure.ts";
import type { SecureOptions } from "../secure-port.ts";
import { IN_POD } from "./cluster-options.ts";
import { readSettings } from "./discovery-reading.ts";
import { type Choices, MEANT_EMPTY, MOUNTS } from "./discovery-settings.ts";
import { runServer, type ServeFlags, serverOptionsOf } from "./serve.ts";

/** Most often, an empty variable is one that the chart left unset. */
function givenSettings(flags: ReadonlyMap<string, string>): Map<string, string> {
  const variables = Object.entries(process.env).flatMap(([name, text = ""]) =>
    text || MEANT_EMPTY.includes(name) ? [[name, text] as const] : [],
  );
  const mounts = Object.entries(MOUNTS).filter(([, file]) => existsSync(file));
  const given = new Map([...variables, ...mounts, ...flags]);
  // The chart always names a file here, which only the control plane of another cluster has.
  if (IN_POD && !existsSync(given.get("KUBECONFIG") ?? "")) given.delete("KUBECONFIG");
  return given;
}

const EXTERNAL_ROOTS = "./etc/external-ca-cert/root-cert.pem";

function caOptionsOf({ filename, mountedCaDir, tokenAudiences, externalCa, signer }: Choices): Partial<SecureOptions> {
  if (!filename) {
    const csrSigner = externalCa && signer ? { name: signer, rootsFile: EXTERNAL_ROOTS } : undefined;
    return { mountedCaDir, tokenAudiences, csrSigner };
  }
  const caDir = mountedCaDir ?? "./etc/cacerts";
  return { caDir: mountedCaDir || existsSync(caDir) ? caDir : undefined };
}

export async function discovery(flags: ReadonlyMap<string, string>, defaults: ServeFlags): Promise<void> {
  const { choices, ignored, obstacles } = readSettings(givenSettings(flags));
  if (obstacles.length > 0) throw new Failure(["Luff will not start under these settings:", ...obstacles].join("\n  "));
  const options = await serverOptionsOf({ ...defaults, ...choices });
  const { log, secureGrpc, monitoring } = options;
  // No level hides this, since the operator believes that these are in force.
  if (ignored.length > 0) log.child({}, { level: "warn" }).warn({ settings: ignored }, "settings not acted on");
  await runServer({
    ...options,
    secureGrpc: secureGrpc && { ...secureGrpc, ...caOptionsOf(choices) },
    monitoring: monitoring && choices.localMetrics ? { ...monitoring, host: "127.0.0.1" } : monitoring,
    debugPages: choices.debugPages,
  });
}
