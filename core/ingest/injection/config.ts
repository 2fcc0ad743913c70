/** The injector's ConfigMap. */
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { digest } from "../../base/digest.ts";
import type { LabelSelector } from "../../base/labels.ts";
import { nonEmpty } from "../../base/records.ts";
import { type InjectorConfig, type Template, VARIANTS } from "../../model/injection.ts";
import { labelSelector } from "../kubernetes/selector.ts";
import { isError, type Problem, quote, unsupportedAt } from "../problem.ts";
import { check } from "../schema/check.ts";
import { annotations } from "../schema/names.ts";
import { anything, oneOf, text } from "../schema/scalars.ts";
import { fields, listOf, mapOf, someFields } from "../schema/structure.ts";
import { readYaml } from "../text/yaml.ts";
import { STOCK_TEMPLATES } from "./stock.ts";
import { readValues } from "./values.ts";

export const injectorConfigMapName = (revision: string): string =>
  revision === "default" ? "istio-sidecar-injector" : `istio-sidecar-injector-${revision}`;

/** Editors and YAML emitters change the white space at the ends of lines, which means nothing there. */
export const templateDigest = (template: string): string =>
  digest(
    utf8ToBytes(
      template
        .trim()
        .split("\n")
        .map((line) => line.trimEnd())
        .join("\n"),
    ),
  );

const keys = someFields({ config: text, values: text });

const settings = fields(
  {
    policy: oneOf("enabled", "disabled"),
    defaultTemplates: listOf(text),
    aliases: mapOf(text, listOf(text)),
    neverInjectSelector: listOf(labelSelector),
    alwaysInjectSelector: listOf(labelSelector),
    injectedAnnotations: annotations,
    templates: mapOf(text, text),
    // The chart fills this with a trap for old versions of istiod.
    template: anything,
  },
  "warning",
);

/** Unlike elsewhere in Kubernetes, an empty one selects nothing. */
const meaningful = (selectors: readonly LabelSelector[] = []) =>
  selectors.filter(({ matchLabels, matchExpressions }) => nonEmpty(matchLabels) ?? nonEmpty(matchExpressions));

const whyCustom = (name: string) =>
  `the template ${quote(name)} is not one that Istio 1.28 to 1.31 ships, and Luff runs no Go templates`;

/** Why nothing can be built from the template of this name, if it is the operator's own. */
export const customTemplate = (config: InjectorConfig, name: string): string | undefined =>
  config.templates.get(name)?.type === "custom" ? whyCustom(name) : undefined;

/** Takes the ConfigMap's `data`. What it leaves out is as Istio 1.31 has it. There is no config if there is an error. */
export function readInjectorConfig(data: unknown): { config: InjectorConfig | undefined; problems: Problem[] } {
  const problems: Problem[] = [];
  const texts = check(keys, data ?? {}, problems, ["data"]);
  const parse = (key: "config" | "values") =>
    readYaml(texts?.[key] ?? "", (problem) => problems.push({ ...problem, path: ["data", key] }));
  const written = check(settings, parse("config") ?? {}, problems, ["data", "config"]) ?? {};

  const templates = new Map<string, Template>(VARIANTS.map((variant) => [variant, { type: "stock", variant }]));
  let fromChart = false;
  for (const [name, template] of Object.entries(written.templates ?? {})) {
    const stock = STOCK_TEMPLATES.get(templateDigest(template));
    fromChart ||= stock !== undefined;
    templates.set(name, stock ?? { type: "custom" });
    // Every chart carries templates for agentgateway, whose classes Luff does not serve.
    if (stock || name.startsWith("agentgateway")) continue;
    const message = `${whyCustom(name)}, so it refuses whatever would use it`;
    problems.push(unsupportedAt(["data", "config", "templates", name], message));
  }

  const config: InjectorConfig = {
    byDefault: written.policy !== "disabled",
    never: meaningful(written.neverInjectSelector),
    always: meaningful(written.alwaysInjectSelector),
    defaultTemplates: nonEmpty(written.defaultTemplates) ?? ["sidecar"],
    aliases: new Map(Object.entries(written.aliases ?? {})),
    templates,
    addedAnnotations: written.injectedAnnotations ?? {},
    values: readValues(parse("values"), fromChart, ["data", "values"], problems),
  };
  return { config: problems.some(isError) ? undefined : config, problems };
}
