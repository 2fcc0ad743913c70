import { type Command, Option } from "commander";
import type { ExplainFlags } from "./explain.ts";
import { invalid, path } from "./options.ts";
import { withSource } from "./source-options.ts";
import type { TestFlags } from "./test.ts";

type Header = readonly [name: string, value: string];

function addHeader(text: string, earlier: readonly Header[] = []): Header[] {
  const [, name, value = ""] = /^\s*(:?[^\s:]+)\s*:(.*)$/s.exec(text) ?? [];
  return name ? [...earlier, [name.toLowerCase(), value.trim()]] : invalid("'name: value', such as 'end-user: jason'");
}

function claims(text: string): object {
  const expected = `a JSON object, such as '{"iss": "https://login.example", "sub": "ann"}'`;
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null && !Array.isArray(value) ? value : invalid(expected);
  } catch {
    return invalid(expected);
  }
}

/** A forgotten value would otherwise have the first file of cases overwritten. */
const reportPath = (text: string): string =>
  /\.(ya?ml|json)$/i.test(text) || text === "-" ? invalid("a file to write, such as report.xml") : path(text);

const output = (): Option =>
  new Option("-o, --output <format>", "the output format").choices(["text", "json"]).default("text");

export function addExplainCommands(program: Command): void {
  const explain = program
    .command("explain")
    .description("follow one request through the mesh, and show what decides each step")
    .argument("<url>", "a request (http, https, h2c, grpc, grpcs) or a connection (tcp://host:port, tls://host:port)")
    .option("--from <namespace/name>", 'the calling workload, or "outside" for a plaintext client beyond the mesh')
    .option("--via <namespace/name>", "the gateway through which an outside client enters")
    .option("-X, --method <method>", "the HTTP method (default: GET; for gRPC, POST)")
    .option("-H, --header <header>", "a header, as 'name: value' (repeats)", addHeader)
    .option("--claims <json>", "stands for a valid JWT with these claims", claims)
    .option("--address <ip>", "the address that the client dials, where the mesh's names do not give it")
    .option("--source-address <ip>", "the client's address, in place of its workload's or a made-up one")
    .option("--service-account <name>", "--from names a workload that the mesh lacks, which runs as this");
  withSource(explain)
    .addOption(output())
    .addHelpText(
      "after",
      "\nExample:\n  luff explain -f manifests/ --from shop/web -X POST http://payments:8080/charge",
    )
    .action(async (url: string, flags: ExplainFlags) => {
      if (!flags.from && !flags.via)
        explain.error("error: give the caller with --from NAMESPACE/NAME, or --from outside");
      await (await import("./explain.ts")).explain(url, flags);
    });

  const test = program
    .command("test")
    .description("check that requests have the outcomes that files of cases expect")
    .argument("<cases...>", "files of cases, directories of them, or - for standard input");
  withSource(test)
    .option("--junit <file>", "also write a JUnit XML report", reportPath)
    .option("-q, --quiet", "leave out the cases that pass")
    .addOption(output())
    .action(async (paths: string[], flags: TestFlags) => {
      if (paths.includes("-") && flags.filename?.includes("-")) {
        test.error("error: standard input can hold the mesh or the cases, but not both");
      }
      await (await import("./test.ts")).test(paths, flags);
    });
}
