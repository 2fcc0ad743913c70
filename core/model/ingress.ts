import type { Entity } from "./origin.ts";

export type Ingress = Entity;

export type IngressClass = Entity;
