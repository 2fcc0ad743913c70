import type { Table } from "./graph/table.ts";
import { ingest } from "./ingest/index.ts";
import type { Facts } from "./model/facts.ts";
import type { Entity } from "./model/origin.ts";
import type { Mesh } from "./resolve/mesh.ts";
import { isStandIn, type StandIn, standInsOf } from "./resolve/stand-ins.ts";

function manifestsOf({ namespace, name, labels, serviceAccount, ports }: StandIn): unknown[] {
  const metadata = { namespace, name };
  const template = { metadata: { labels }, spec: { serviceAccountName: serviceAccount } };
  const spec = { selector: labels, ports: ports?.map((port) => ({ name: `port-${port.port}`, ...port })) };
  return [
    ...(serviceAccount ? [{ apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { template } }] : []),
    ...(ports ? [{ apiVersion: "v1", kind: "Service", metadata: { ...metadata, labels }, spec }] : []),
  ];
}

/** Keeps the stand-ins of an offline mesh in its tables. A resource that is written always takes the place of one. */
export class StandIns {
  readonly #mesh: Mesh;
  #written: readonly Facts[] = [];

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
  }

  /** Whether any row has changed. */
  settle(): boolean {
    const mesh = this.#mesh;
    if (!mesh.settings.offline) return false;
    const before = this.#written;
    const wanted = mesh.read(() => standInsOf(mesh)).flatMap(manifestsOf);
    this.#written = wanted.flatMap(
      (value) => ingest({ value }, { ...mesh.settings, revision: "default" })?.facts ?? [],
    );
    const replace = <Row extends Entity>(table: Table<Row>, rowsOf: (facts: Facts) => readonly Row[] | undefined) => {
      const rows = new Map<string, Row | undefined>([
        ...before.flatMap((facts) => rowsOf(facts) ?? []).map(({ id }) => [id, undefined] as const),
        ...this.#written
          .flatMap((facts) => rowsOf(facts) ?? [])
          .map((row) => [row.id, { ...row, standIn: true }] as const),
      ]);
      const isFree = (held: Row | undefined) => !held || isStandIn(held);
      return [...rows].filter(([id, row]) => isFree(table.get(id)) && table.set(id, row)).length;
    };
    return replace(mesh.workloads, (facts) => facts.workloads) + replace(mesh.services, (facts) => facts.services) > 0;
  }
}
