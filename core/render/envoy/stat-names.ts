import type { StatSubject } from "../../resolve/streams.ts";

/** Fills in MeshConfig's `outboundClusterStatName` or `inboundClusterStatName`. */
export function statNameOf(pattern: string, { service, subset = "", port, portName, targetPort = 0 }: StatSubject) {
  const { host, name, origin } = service;
  const values: Readonly<Record<string, string | number>> = {
    SERVICE: origin.kind === "Service" ? `${name}.${origin.namespace}` : host,
    SERVICE_NAME: name,
    SERVICE_FQDN: host,
    SUBSET_NAME: subset,
    SERVICE_PORT: port,
    SERVICE_PORT_NAME: portName,
    TARGET_PORT: targetPort,
  };
  const variable = new RegExp(`%(${Object.keys(values).join("|")})%`, "g");
  return pattern.replace(variable, (_, key: string) => `${values[key]}`);
}
