import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SCHEMA_CASES } from "../gateway-api/schema-cases.ts";
import { eventually, Network, startKubernetes } from "./harness/index.ts";

const { GATEWAY_API_SRC } = process.env;

test.skipIf(!GATEWAY_API_SRC)(
  "the API server accepts just the resources that Luff does (needs GATEWAY_API_SRC)",
  async () => {
    const network = new Network();
    onTestFinished(() => network.close());
    await network.start();
    const kubernetes = await startKubernetes(network.hub);
    await kubernetes.kubectl("create", "-f", join(GATEWAY_API_SRC!, "config/crd/standard"));
    await kubernetes.kubectl("create", "namespace", "edge");
    await eventually(() => kubernetes.kubectl("wait", "--for=condition=Established", "crd", "--all"));

    const texts = SCHEMA_CASES.map(([text], index) =>
      text.replace(/metadata: \{ name: \w+/, `metadata: { name: case-${index}`),
    );
    await expect(kubernetes.apply(texts.join("\n---\n"), "--server-side")).rejects.toThrow(/invalid/);
    const stored = await kubernetes.kubectl("get", "gateway-api", "-n", "edge", "-o", "name");
    const accepted = new Set(Array.from(stored.matchAll(/case-(\d+)/g), ([, index]) => Number(index)));
    expect(SCHEMA_CASES.filter(([, field], index) => accepted.has(index) === !!field)).toEqual([]);
  },
);
