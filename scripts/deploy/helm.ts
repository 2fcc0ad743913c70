// Writes the installation's templates in Helm's language. Every hole is printed as JSON, so a value can only be a value.
import { isRecord } from "../../core/base/records.ts";
import { Hole, ITEM } from "../../core/cluster/install/template.ts";
import { writeYaml } from "../../core/ingest/text/write.ts";

const scalar = (value: unknown): string => writeYaml(value).trimEnd();
const isBlock = (part: unknown) => typeof part === "object" && !(part instanceof Hole) && Object.keys(part!).length > 0;
const isAction = (line: string) => line.trimStart().startsWith("{{-");
const indent = (lines: readonly string[]) => lines.map((line) => `  ${line}`);

/** One file of a chart. */
export class HelmTemplate {
  /** Each variable's definition, after those that it uses. */
  readonly #variables = new Map<string, string>();
  readonly #lines: string[] = [];

  addDocument(template: unknown): void {
    this.#lines.push(...this.#controlled(template, (body) => ["---", ...this.#block(body)]));
  }

  addRefusal(test: Hole, message: string): void {
    this.#lines.push(`{{- if ${this.#pipeline(test)} }}{{ fail ${JSON.stringify(message)} }}{{ end }}`);
  }

  text(comment: string): string {
    const variables = [...this.#variables].map(([name, pipeline]) => `{{- $${name} := ${pipeline} }}`);
    return [`{{- /* ${comment} */}}`, ...variables, ...this.#lines, ""].join("\n");
  }

  #pipeline(part: unknown): string {
    return this.#operand(part).replace(/^\((.*)\)$/, "$1");
  }

  #operand(part: unknown): string {
    const applied = (name: string, args: readonly unknown[]) =>
      `(${[name, ...args.map((it) => this.#operand(it))].join(" ")})`;
    if (Array.isArray(part)) return applied("list", part);
    if (!isRecord(part)) return JSON.stringify(part);
    if (!(part instanceof Hole)) return applied("dict", Object.entries(part).flat());
    const { form } = part;
    if (form.type === "call") return applied(form.name, form.args);
    if (form.type === "path") return `$${form.path[0] === ITEM ? "" : "."}${form.path.join(".")}`;
    if (form.type !== "named") throw new Error(`${form.type} cannot be the argument of a function`);
    this.#variables.set(form.name, this.#pipeline(form.body));
    return `$${form.name}`;
  }

  /** Puts what `write` makes of a part inside that part's `if` or `range`. */
  #controlled(part: unknown, write: (body: unknown) => string[]): string[] {
    const form = part instanceof Hole ? part.form : undefined;
    if (form?.type !== "when" && form?.type !== "each") return write(part);
    const action =
      form.type === "when" ? `if ${this.#pipeline(form.test)}` : `range $${ITEM} := ${this.#pipeline(form.list)}`;
    return [`{{- ${action} }}`, ...this.#controlled(form.body, write), "{{- end }}"];
  }

  #inline(part: unknown): string {
    return part instanceof Hole ? `{{ ${this.#pipeline(part)} | toJson }}` : scalar(part);
  }

  #item(part: unknown): string[] {
    if (!isBlock(part)) return [`- ${this.#inline(part)}`];
    const lines = this.#block(part);
    return isAction(lines[0]!) ? ["-", ...indent(lines)] : [`- ${lines[0]}`, ...indent(lines.slice(1))];
  }

  #field(key: string, part: unknown): string[] {
    if (Array.isArray(part) && part.every((it) => typeof it === "string")) return [`${key}: ${JSON.stringify(part)}`];
    return isBlock(part) ? [`${key}:`, ...indent(this.#block(part))] : [`${key}: ${this.#inline(part)}`];
  }

  #block(part: unknown): string[] {
    if (Array.isArray(part)) return part.flatMap((item) => this.#controlled(item, (body) => this.#item(body)));
    return Object.entries(part as object).flatMap(([key, item]) =>
      this.#controlled(item, (body) => this.#field(scalar(key), body)),
    );
  }
}
