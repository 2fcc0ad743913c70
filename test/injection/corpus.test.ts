import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { injectResource } from "../../core/index.ts";
import { CUSTOM, SETTINGS } from "./corpus-cases.ts";
import { containerOf, injectorWith, parsed, variableOf } from "./helpers.ts";

const { ISTIO_SRC } = process.env;
const CORPUS = join(ISTIO_SRC ?? "", "pkg/kube/inject/testdata/inject");
const FILES = ISTIO_SRC ? readdirSync(CORPUS) : [];

const documentsIn = (file) => loadAll(readFileSync(join(CORPUS, file), "utf8")).filter(Boolean);

function injectorFor({ values = {}, ...setup } = {}) {
  const global = { hub: "registry.istio.io/testing", tag: "latest", ...values.global };
  return injectorWith({ ...setup, values: { ...values, global } });
}

const inject = (injector, resource) => injectResource(injector, resource, { namespace: "default" });

function podsOf(resource) {
  if (resource.kind === "List") return resource.items.flatMap(podsOf);
  const pod = resource.kind === "Pod" ? resource : (resource.spec.jobTemplate?.spec ?? resource.spec).template;
  return pod ? [parsed({ metadata: pod.metadata, spec: pod.spec })] : [];
}

/** istioctl marks the Job, where nothing reads it, and Luff its pod. */
function markedOnThePod([ours], [theirs]) {
  const { jobTemplate } = theirs.spec;
  jobTemplate.spec.template.metadata = jobTemplate.metadata;
  expect(ours.spec.jobTemplate.metadata).toBeUndefined();
}

/** Those of docs/injection.md. Each edits what is expected, so that all the rest is still compared. */
const DIFFERENCES = {
  "cronjob.yaml": markedOnThePod,
  "cronjob-old-version.yaml": markedOnThePod,
  // istiod takes the old sidecar for the user's own definition of the native one, and so keeps all that is stale.
  "merge-probers.yaml"([ours], [theirs]) {
    const [fresh, stale] = [ours, theirs].map(({ spec }) => containerOf(spec.template));
    const isStale = ({ name }) => /^ISTIO_META_(?:POD_PORTS|APP_CONTAINERS)$/.test(name);
    expect(variableOf(ours.spec.template, "ISTIO_META_APP_CONTAINERS")).toBe("hello,world,new");
    for (const each of stale.env.filter(isStale)) each.value = variableOf(ours.spec.template, each.name);
    stale.args = stale.args.slice(0, -2);
    delete stale.lifecycle.postStart;
    Object.assign(stale.readinessProbe, { failureThreshold: 4, periodSeconds: 15 });
    expect(fresh.restartPolicy).toBe("Always");
  },
  "grpc-simple.yaml"([ours], [theirs]) {
    const { metadata, spec } = theirs.spec.template;
    for (const name of ["path", "port", "scrape"]) delete metadata.annotations[`prometheus.io/${name}`];
    const [{ command, env }] = ours.spec.template.spec.initContainers;
    spec.initContainers[0].command = command;
    spec.initContainers[0].env[3] = env[3];
  },
};

describe.skipIf(!ISTIO_SRC)("Istio's injection cases (needs ISTIO_SRC)", () => {
  const expected = FILES.filter((file) => file.endsWith(".injected")).map((file) => file.replace(/\.injected$/, ""));

  test("are all there", () => {
    expect(expected.length).toBeGreaterThanOrEqual(120);
    expect(expected).toEqual(expect.arrayContaining(Object.keys({ ...SETTINGS, ...CUSTOM, ...DIFFERENCES })));
  });

  test.each(expected.filter((name) => !CUSTOM[name]))("%s", (name) => {
    const { input, ...setup } = SETTINGS[name] ?? {};
    const injector = injectorFor(setup);
    const once = (resource) => {
      const outcome = inject(injector, resource);
      expect(outcome.message).toBeUndefined();
      return outcome.resource ?? resource;
    };
    const results = documentsIn(input ? `${input}.yaml` : name).map(once);
    const [ours, theirs] = [results, documentsIn(`${name}.injected`)];
    DIFFERENCES[name]?.(ours, theirs);
    expect(ours.flatMap(podsOf)).toEqual(theirs.flatMap(podsOf));
    expect(results.map(once)).toEqual(results);
  });

  test.each(Object.entries(CUSTOM))("%s is refused for its template", (file, name) => {
    const outcome = inject(
      injectorFor({ config: { templates: { [name]: "spec: {{ .Own }}" } } }),
      documentsIn(file)[0],
    );
    expect(outcome.message).toContain(`the template "${name}" is not one that Istio`);
  });

  test.each(FILES.filter((file) => file.startsWith("traffic-annotations-bad-")))("%s is refused", (file) => {
    const [, annotation] = /bad-(\w+)/.exec(file);
    const { message } = inject(injectorFor(), documentsIn(file)[0]);
    expect(message.toLowerCase().replace("outboundip", "ip")).toContain(annotation);
  });
});
