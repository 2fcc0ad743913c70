import { istioResource, reader } from "../resource.ts";
import { labelsUpTo } from "../schema/names.ts";
import { anything, count, oneOf, orUnset, portNumber, text, textThatIs } from "../schema/scalars.ts";
import { atLeastOne, atMostOne, fields, listOf, mapOf, required, ruled } from "../schema/structure.ts";
import { entryFields } from "./workload-entry.ts";

const header = fields({
  name: required(textThatIs('a header name of letters, digits and "-"', (name) => /^[-a-z\d]+$/i.test(name))),
  value: text,
});

/** The workload's own agent runs the probe, and reports the result. */
const probe = ruled(
  fields({
    initialDelaySeconds: count,
    timeoutSeconds: count,
    periodSeconds: count,
    successThreshold: count,
    failureThreshold: count,
    httpGet: fields({
      path: text,
      port: required(portNumber),
      host: text,
      scheme: orUnset(oneOf("HTTP", "HTTPS")),
      httpHeaders: listOf(header),
    }),
    tcpSocket: fields({ host: text, port: required(portNumber) }),
    exec: fields({ command: required(listOf(text, { min: 1 })) }),
    grpc: fields({ port: portNumber, service: text }),
  }),
  atLeastOne("httpGet", "tcpSocket", "exec", "grpc"),
  atMostOne("httpGet", "tcpSocket", "exec", "grpc"),
);

export const workloadGroup = fields({
  metadata: fields({ labels: labelsUpTo(256), annotations: mapOf(text, text, 256) }),
  template: required(entryFields),
  probe,
});

/** A group says nothing of the mesh until a workload registers with it, and so becomes a WorkloadEntry. */
export const readWorkloadGroup = reader(istioResource(workloadGroup, anything), () => ({}));
