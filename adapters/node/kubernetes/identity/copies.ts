/** One namespace's copy of a published ConfigMap, and what to do about it. */
import { fromPem, toPem } from "../../../../core/index.ts";
import type { KubeObject } from "../client.ts";

/** A ConfigMap that pods mount, its one key, and the label of the PEM blocks in that. */
export interface Publication {
  readonly name: string;
  readonly key: string;
  readonly label: string;
}

export interface ConfigMap extends KubeObject {
  readonly metadata: KubeObject["metadata"] & {
    readonly managedFields?: readonly {
      readonly manager?: string;
      readonly fieldsV1?: { readonly "f:data"?: object };
    }[];
  };
  readonly data?: Readonly<Record<string, string>>;
  readonly immutable?: boolean;
}

export interface Copy {
  readonly text: string | undefined;
  /** Luff made it, or has written to it. */
  readonly isOurs: boolean;
  /** Whether istiod was the last to change the text. */
  readonly isIstiods: boolean;
  readonly immutable: boolean | undefined;
  readonly resourceVersion: string | undefined;
}

export const MANAGED_BY = "app.kubernetes.io/managed-by";

/** Kubernetes names a writer after its program. */
const ISTIOD_MANAGER = "pilot-discovery";

export const copyOf = ({ key }: Publication, { metadata, data, immutable }: ConfigMap): Copy => ({
  text: data?.[key],
  isOurs: metadata.labels?.[MANAGED_BY] === "luff",
  isIstiods: !!metadata.managedFields?.some(
    ({ manager, fieldsV1 }) => manager === ISTIOD_MANAGER && `f:${key}` in (fieldsV1?.["f:data"] ?? {}),
  ),
  immutable,
  resourceVersion: metadata.resourceVersion,
});

/** `disputed` is a copy that lacks something, and that a running istiod would only put back. */
export type Verdict = "right" | "wrong" | "disputed";

function blocksOf(label: string, text = ""): string[] {
  try {
    return fromPem(label, text).map((der) => toPem(label, der));
  } catch {
    return [];
  }
}

/** Judges copies against one text. Without a text, there should be none of Luff's. */
export function judgeOf({ label }: Publication, text: string | undefined) {
  const wanted = blocksOf(label, text);
  // Every namespace has the same text of istiod's.
  let last = { text, blocks: wanted };

  return (copy: Copy | undefined, isCeded: boolean): Verdict => {
    if (text === undefined) return copy?.isOurs && !(isCeded && copy.isIstiods) ? "wrong" : "right";
    if (copy?.text === text) return "right";
    if (!copy?.isIstiods) return "wrong";
    // istiod publishes a plugged-in file as it was saved, with its comments and line endings.
    if (copy.text !== last.text) last = { text: copy.text, blocks: blocksOf(label, copy.text) };
    const { blocks } = last;
    if (!wanted.every((block) => blocks.includes(block))) return isCeded ? "disputed" : "wrong";
    return isCeded || blocks.length === wanted.length ? "right" : "wrong";
  };
}
