import type { Encryption } from "./types.ts";

const BODY = "M3.5 7.5h9v6h-9z";

/** Each is drawn with strokes in a square of 16. */
const PATHS = {
  mutual: `${BODY}M5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5M8 9.8v1.4`,
  none: "M1.5 7.5h9v6h-9zM8.5 7.5V4.5a2.5 2.5 0 0 1 5 0V6",
  mixed: `${BODY}M5.5 7.5V5a2.5 2.5 0 0 1 4.3-1.7M3.5 13.5l9-6`,
  service: "M8 1.5l5.6 3.2v6.6L8 14.5l-5.6-3.2V4.7z",
  workload: "M2.5 2.5h11v11h-11zM6 6h4v4H6z",
  gateway: "M7 2.5h6.5v11H7M1.5 8h8M7 5.5L9.5 8 7 10.5",
  external: "M7 3.5H2.5v10h10V9M9.5 2.5h4v4M13.5 2.5L7 9",
  outside: "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13M1.5 8h13M8 1.5c-3.5 3.5-3.5 9.5 0 13c3.5-3.5 3.5-9.5 0-13",
  namespace: "M2 2h5v5H2zM9 2h5v5H9zM2 9h5v5H2zM9 9h5v5H9z",
  anyone: "M8 2v12M2.8 5l10.4 6M13.2 5L2.8 11",
  search: "M7 2a5 5 0 1 0 0 10A5 5 0 1 0 7 2M10.7 10.7L14 14",
  theme: "M13.5 9.5A6 6 0 0 1 6.5 2a6.2 6.2 0 1 0 7 7.5z",
} satisfies Record<Encryption, string> & Record<string, string>;

export type IconName = keyof typeof PATHS;

export const Icon = ({ name, x, y }: { name: IconName; x?: number; y?: number }) => (
  <svg class={`icon icon-${name}`} x={x} y={y} width="16" height="16" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
