import type { Entity } from "./origin.ts";

export type Telemetry = Entity;
