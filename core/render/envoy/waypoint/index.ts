import { NO_LAYERS, type Renderer } from "../../renderer.ts";

const none = () => NO_LAYERS;

export const WAYPOINT: Renderer = { clusters: none, endpoints: none, listeners: none, routes: none };
