import { fromBase64 } from "@exodus/bytes/base64.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { SecretSchema } from "../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Proxy } from "../../model/proxy.ts";
import type { Layers, Resource } from "../../model/resource.ts";
import { credentialOf, type KeyPair, type Roots } from "../../model/secret.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { sourcesFor } from "../../resolve/secret-access.ts";
import { usablePart } from "../../resolve/secrets.ts";
import { piece, resource } from "../encoding.ts";
import { layerOf } from "../layers.ts";

const inline = (pem: string | undefined) => (pem ? { inlineBytes: utf8ToBytes(pem) } : undefined);

const contentOf = (usable: KeyPair | Roots) =>
  "key" in usable
    ? {
        tlsCertificate: {
          certificateChain: inline(usable.chain),
          privateKey: inline(usable.key),
          ocspStaple: usable.staple ? { inlineBytes: fromBase64(usable.staple) } : undefined,
        },
      }
    : { validationContext: { trustedCa: inline(usable.certificates), crl: inline(usable.crl) } };

const secretResource = (name: string, usable: KeyPair | Roots): Resource =>
  resource(name, [piece(SecretSchema, { name, ...contentOf(usable) })]);

const encoded = derive((mesh: Mesh, name: string, source: string): Resource | undefined => {
  const usable = usablePart(mesh, source, credentialOf(name)!.part);
  if (typeof usable === "string") return undefined;
  mesh.encoded.secrets++;
  return secretResource(name, usable);
});

/** Those of `names` that the proxy may read and can use. */
export function secretLayers(mesh: Mesh, proxy: Proxy, names: readonly string[], reviewed: boolean): Layers {
  const sourceOf = sourcesFor(mesh, proxy, reviewed);
  const resources = names.flatMap((name) => {
    const source = sourceOf(name)?.id;
    return (source && encoded(mesh, name, source)) || [];
  });
  return [layerOf(resources)];
}
