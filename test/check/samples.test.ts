import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CODES, ControlPlane, formatDiagnostic, parseManifests } from "../../core/index.ts";
import { REPOSITORY } from "../support/cli.ts";

const { ISTIO_SRC } = process.env;

function reported(root, files, severities = ["error"]) {
  const parsed = files.map((file) => parseManifests(readFileSync(join(root, file), "utf8"), { file }));
  const plane = new ControlPlane({ offline: true });
  const { diagnostics } = plane.apply({ put: parsed.flatMap(({ documents }) => documents), contain: true });
  const all = [...parsed.flatMap((it) => it.diagnostics), ...diagnostics, ...plane.check()];
  return all.filter(({ severity }) => severities.includes(severity)).map(formatDiagnostic);
}

describe.skipIf(!ISTIO_SRC)("Istio's samples (needs ISTIO_SRC)", () => {
  const root = join(ISTIO_SRC ?? "", "samples");
  const inBookinfo = (...names) => ["platform/kube/bookinfo", ...names].map((name) => `bookinfo/${name}.yaml`);

  test("no file has an error on its own", () => {
    const files = globSync("**/*.yaml", { cwd: root });
    expect(files.length).toBeGreaterThan(80);
    expect(files.flatMap((file) => reported(root, [file]))).toEqual([]);
  });

  test("no set of Bookinfo's routes has an error beside the application", () => {
    const files = globSync("bookinfo/{networking/virtual-service*,gateway-api/route*}.yaml", {
      cwd: root,
    });
    const base = inBookinfo(
      "platform/kube/bookinfo-versions",
      "networking/destination-rule-all",
      "networking/bookinfo-gateway",
    );
    expect(files.length).toBeGreaterThan(15);
    expect(files.flatMap((file) => reported(root, [...base, file]))).toEqual([]);
  });

  test.each([
    [
      inBookinfo(
        "networking/bookinfo-gateway",
        "networking/destination-rule-all-mtls",
        "networking/virtual-service-all-v1",
      ),
    ],
    [inBookinfo("platform/kube/bookinfo-versions", "gateway-api/bookinfo-gateway", "gateway-api/route-all-v1")],
    [["httpbin/httpbin.yaml", "httpbin/httpbin-gateway.yaml", "curl/curl.yaml"]],
    [["httpbin/httpbin.yaml", "httpbin/gateway-api/httpbin-gateway.yaml"]],
    [["helloworld/helloworld.yaml", "helloworld/helloworld-gateway.yaml"]],
    [["tcp-echo/tcp-echo-services.yaml", "tcp-echo/tcp-echo-all-v1.yaml"]],
    [["tcp-echo/tcp-echo-services.yaml", "tcp-echo/gateway-api/tcp-echo-all-v1.yaml"]],
  ])("%j has no warning either", (files) => expect(reported(root, files, ["error", "warning"])).toEqual([]));
});

describe("the catalogue", () => {
  const read = (file) => readFileSync(join(REPOSITORY, file), "utf8");

  test("has every code that the source gives a diagnostic", () => {
    const files = globSync("{core/{check,ingest,resolve,render}/**/*.ts,core/*.ts,adapters/node/files/*.ts}", {
      cwd: REPOSITORY,
    });
    const GIVEN = [
      /\bcode(?::| =) "([a-z-]+)"/g,
      /(?:\b(?:error|warning|info|grade)|\))\(\s*"([a-z-]+)",/g,
      /\b(?:warn|warning|at|findingsOn)\((?:\w+|"[^"]*"|`[^`]*`|\{[^}]*\}), "([a-z]+(?:-[a-z]+)+|ztunnel|unresolved)",/g,
      /\berrorAt\([^;]*?, "([a-z-]+)"\)/g,
      /"([a-z]+-annotation)"/g,
    ];
    const given = files.flatMap((file) =>
      GIVEN.flatMap((pattern) => Array.from(read(file).matchAll(pattern), ([, code]) => code)),
    );
    expect([...new Set(given)].toSorted()).toEqual([...CODES.keys()].toSorted());
  });

  test("is the one in the manual, with Istio's codes", () => {
    const rows = Array.from(read("docs/check.md").matchAll(/^\| `([a-z-]+)` \|.*\|([^|]*)\|$/gm), ([, code, istio]) => [
      code,
      istio.match(/IST\d+/g) ?? [],
    ]);
    expect(Object.fromEntries(rows)).toEqual(Object.fromEntries([...CODES].map(([code, { istio }]) => [code, istio])));
  });
});
