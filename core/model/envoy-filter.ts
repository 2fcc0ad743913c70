import type { Entity } from "./origin.ts";

export type EnvoyFilter = Entity;
