// Every file that is made from core/cluster/install, by its path in the repository.
import { VERSION } from "../../adapters/node/version.ts";
import { refusals, templates } from "../../core/cluster/install/installation.ts";
import { record, settings } from "../../core/cluster/install/settings.ts";
import { writeYaml } from "../../core/ingest/text/write.ts";
import { HelmTemplate } from "./helm.ts";
import { privilegesPage, roleFiles } from "./roles.ts";

const GENERATED = "Made from core/cluster/install by npm run generate:deploy. Do not edit.";

const CHART = {
  apiVersion: "v2",
  name: "luff",
  description: "An Istio-compatible control plane",
  type: "application",
  version: VERSION,
  appVersion: VERSION,
  // The first with the sleep action of a preStop hook.
  kubeVersion: ">=1.30.0-0",
};

function chart(): Record<string, string> {
  const all = settings(VERSION);
  const values = Object.entries(all).map(
    ([key, { about, initial }]) => `\n# ${about.replaceAll("`", "")}.\n${writeYaml({ [key]: initial })}`,
  );
  const schema = { $schema: "http://json-schema.org/draft-07/schema#", ...record(all).json };
  const checks = new HelmTemplate();
  for (const { test, field, why } of refusals()) checks.addRefusal(test, `${field}: ${why}`);
  const files = Object.entries(templates()).map(([name, documents]) => {
    const template = new HelmTemplate();
    for (const document of documents) template.addDocument(document);
    return [`deploy/luff/templates/${name}.yaml`, template.text(GENERATED)] as const;
  });
  return {
    "deploy/luff/Chart.yaml": `# ${GENERATED}\n${writeYaml(CHART)}`,
    "deploy/luff/values.yaml": `# ${GENERATED}\n${values.join("")}`,
    "deploy/luff/values.schema.json": `${JSON.stringify(schema, undefined, 2)}\n`,
    "deploy/luff/templates/checks.yaml": checks.text(GENERATED),
    ...Object.fromEntries(files),
  };
}

export const generatedFiles = (): Record<string, string> => ({
  ...chart(),
  ...roleFiles(GENERATED),
  "docs/privileges.md": privilegesPage(GENERATED),
});
