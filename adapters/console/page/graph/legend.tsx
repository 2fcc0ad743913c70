import { Lock } from "../parts.tsx";
import type { Access } from "../types.ts";
import { ACCESS, TONES } from "../words.ts";
import { MARKS } from "./matrix.tsx";

export const Legend = ({ view }: { view: "graph" | "matrix" }) => (
  <div class="legend">
    {(Object.keys(ACCESS) as Access[]).map((access) => (
      <span key={access}>
        {view === "matrix" ? (
          <span class={`swatch ${TONES[access]}`}>{MARKS[access]}</span>
        ) : (
          <svg width="26" height="8" class={`wire ${access} ${TONES[access]}`} aria-hidden="true">
            <path class="stroke" d="M1 4h24" />
          </svg>
        )}
        {ACCESS[access]}
      </span>
    ))}
    {view === "matrix" ? (
      <span>
        <span class="swatch plain none" /> Not all mutual TLS
      </span>
    ) : (
      (["mutual", "mixed", "none"] as const).map((encryption) => <Lock key={encryption} encryption={encryption} />)
    )}
  </div>
);
