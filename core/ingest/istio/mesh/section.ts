import { dequal } from "dequal";
import type { Path } from "../../document.ts";
import type { Problem } from "../../problem.ts";
import { anything } from "../../schema/scalars.ts";
import { unsupported } from "../../schema/structure.ts";

/** Where a section of MeshConfig reports what its schema cannot see. `root` leads to the MeshConfig itself. */
export interface Report {
  readonly root: Path;
  readonly problems: Problem[];
}

const asksNothing = (value: unknown): boolean => !value || dequal(value, []) || dequal(value, {});

export const ignored = unsupported(anything, { when: (value) => !asksNothing(value) });
