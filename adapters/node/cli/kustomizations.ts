/** Luff runs no kustomize, so a directory with a kustomization may not say what would be applied. */
import type { Document } from "../../../core/index.ts";

/** What a kustomization may hold and still leave its resources as they are written. */
const INERT = new Set(["apiVersion", "kind", "metadata", "resources", "bases", "images", "replicas"]);

export const altersOthers = ({ file = "", value }: Document): boolean =>
  /(?:^|[\\/])kustomization\.ya?ml$/.test(file) && Object.keys(value as object).some((key) => !INERT.has(key));

export const unappliedNote = ({ file }: Document): string =>
  `${file} is not applied; give Luff what it builds, as with <(kubectl kustomize DIR)`;
