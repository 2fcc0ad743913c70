import { compact } from "../../base/records.ts";
import type { IngressPath } from "../../model/ingress.ts";
import { segmentPrefix } from "../../model/route.ts";
import { kubernetesResource, metadata, objectName, reader, shortName } from "../resource.ts";
import { isDnsName } from "../schema/names.ts";
import { anything, belongsIn, oneOf, orUnset, portNumber, text, textThatIs } from "../schema/scalars.ts";
import { atLeastOne, atMostOne, listOf, type Output, required, ruled, someFields } from "../schema/structure.ts";

const host = textThatIs('a DNS name in lower case, which may start with "*."', (name) => {
  const plain = name.replace(/^\*\./, "");
  return isDnsName(plain) && !/[A-Z]|\.$/.test(plain);
});

const portName = textThatIs(
  "a port's name: lower-case letters, digits and hyphens, with a letter, 15 at most",
  (name) => /^(?=.{1,15}$)(?=.*[a-z])[a-z\d]+(?:-[a-z\d]+)*$/.test(name),
);

const port = ruled(
  someFields({ name: orUnset(portName), number: orUnset(portNumber) }),
  atLeastOne("name", "number"),
  atMostOne("name", "number"),
);

const backend = ruled(
  someFields({
    service: someFields({ name: required(shortName), port: required(port) }),
    resource: anything,
    serviceName: belongsIn("service.name"),
    servicePort: belongsIn("service.port"),
  }),
  atLeastOne("service", "resource"),
  atMostOne("service", "resource"),
);

const httpPath = ruled(
  someFields({ path: text, pathType: oneOf("Exact", "Prefix", "ImplementationSpecific"), backend: required(backend) }),
  ({ path, pathType }, refuse) => {
    if ((pathType === "Exact" || pathType === "Prefix") && !path?.startsWith("/"))
      refuse('must start with "/"', "path");
  },
);

const spec = someFields({
  ingressClassName: objectName,
  defaultBackend: backend,
  rules: listOf(someFields({ host: orUnset(host), http: someFields({ paths: listOf(httpPath) }) })),
  tls: listOf(someFields({ hosts: listOf(host), secretName: orUnset(objectName) })),
});

/** Istio reads a path of no stated type as a prefix if it ends in `/*` or `.*`, and otherwise as exact. */
function matchOf({ path = "", pathType }: Output<typeof httpPath>): Pick<IngressPath, "path" | "length"> {
  const typed = pathType === "Exact" || pathType === "Prefix";
  const stem = typed ? path : path.replace(/^\*$|[/.]\*$/, "");
  if (stem === "") return { length: 0 };
  const isPrefix = typed ? pathType === "Prefix" : stem !== path;
  return { path: isPrefix ? segmentPrefix(stem) : { type: "exact", value: stem }, length: stem.length };
}

function backendOf({ service }: Output<typeof backend>): IngressPath["backend"] {
  return service && { service: service.name, port: service.port.number ?? service.port.name! };
}

export const readIngress = reader(
  kubernetesResource({ metadata, spec, status: anything }),
  (
    { metadata: { annotations }, spec: { ingressClassName, defaultBackend, rules = [], tls = [] } = {} },
    { entity },
  ) => {
    const paths = rules.flatMap((rule, index) =>
      (rule.http?.paths ?? []).map((path, at) => ({
        field: `spec.rules[${index}].http.paths[${at}]`,
        host: rule.host ?? "*",
        ...matchOf(path),
        backend: backendOf(path.backend),
      })),
    );
    const ingress = {
      ...entity,
      className: ingressClassName,
      annotatedClass: annotations?.["kubernetes.io/ingress.class"],
      paths,
      tls: tls.map(({ hosts, secretName }) => ({ hosts: hosts?.length ? [...new Set(hosts)] : ["*"], secretName })),
      hasDefaultBackend: defaultBackend !== undefined,
    };
    return { ingresses: [compact(ingress)] };
  },
);

const controller = textThatIs('a domain and a path, such as "istio.io/ingress-controller"', (name) =>
  /^[-a-z\d.]+\/\S+$/.test(name),
);

export const readIngressClass = reader(
  kubernetesResource({ metadata, spec: required(someFields({ controller: required(controller) })) }),
  (ingressClass, { entity }) => ({ ingressClasses: [{ ...entity, controller: ingressClass.spec.controller }] }),
);
