import type { Mesh } from "../mesh.ts";

export const isAmbient = (mesh: Mesh): boolean => mesh.settings.ambient ?? false;
