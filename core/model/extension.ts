import type { Entity } from "./origin.ts";

export type TrafficExtension = Entity;
