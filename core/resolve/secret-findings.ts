import { deriveEach, type Entry } from "../graph/each.ts";
import type { Table } from "../graph/table.ts";
import { type Gateway, secretsOf } from "../model/gateway.ts";
import type { Entity, Finding, Origin } from "../model/origin.ts";
import { type Credential, credentialOf, ROOTS_SUFFIX, type Secret } from "../model/secret.ts";
import type { DestinationRule } from "../model/traffic-policy.ts";
import type { Mesh } from "./mesh.ts";
import { originatedTls } from "./secret-access.ts";
import { credentialFault, NEEDS } from "./secrets.ts";

const byName = ({ origin }: Secret) => [origin.name];

/** The Secrets that a name with no namespace could stand for. */
export function secretHomes(mesh: Mesh, { namespace, name }: Credential): Origin[] {
  const names = namespace ? [] : [name, name + ROOTS_SUFFIX];
  return names.flatMap((each) => mesh.secrets.by(byName).get(each)).map(({ origin }) => origin);
}

/**
 * A name is looked up in the namespace of each proxy that uses it, so it is at fault only if it works in none.
 * Manifests that are examined offline seldom come with their Secrets.
 */
function findingsOn(mesh: Mesh, { origin }: Entity, name: string): Finding[] {
  const credential = credentialOf(name);
  if (!credential) return [];
  const faults = [...secretHomes(mesh, credential), origin].map((asker) => credentialFault(mesh, name, asker));
  if (faults.includes(undefined)) return [];
  const malformed = faults.find((fault) => fault?.type === "malformed");
  if (!malformed && mesh.settings.offline) return [];
  const cause =
    malformed || credential.namespace
      ? (malformed ?? faults[0])!.message
      : `no namespace has a Secret ${credential.name} with ${NEEDS[credential.part]}`;
  return [{ severity: "warning", code: "credential", message: `${cause}, so no proxy is sent it`, origin }];
}

function checking<T extends Entity>(table: (mesh: Mesh) => Table<T>, namesOf: (row: T) => string[]) {
  const naming = (row: T) => (namesOf(row).length > 0 ? [row.id] : []);
  return deriveEach(
    (mesh: Mesh) => table(mesh).by(naming).keys(),
    (mesh, _, id): Entry<Finding[]>[] => {
      const row = table(mesh).get(id)!;
      const findings = namesOf(row).flatMap((name) => findingsOn(mesh, row, name));
      return findings.length > 0 ? [[id, findings]] : [];
    },
  );
}

/** Gateway API resources say this in their status. */
const ofGateways = checking(
  (mesh) => mesh.gateways,
  (gateway: Gateway) => (gateway.runners.type === "selector" ? secretsOf(gateway) : []),
);

export const ruleSecrets = (rule: DestinationRule): string[] =>
  originatedTls(rule).flatMap(({ name, mode, insecureSkipVerify }) => [
    ...(mode === "mutual" ? [name] : []),
    ...(insecureSkipVerify ? [] : [name + ROOTS_SUFFIX]),
  ]);

const ofRules = checking((mesh) => mesh.destinationRules, ruleSecrets);

export const credentialFindings = (mesh: Mesh): Finding[] =>
  [ofGateways, ofRules].flatMap((check) => check(mesh).values().flat());
