/** A horizontal bar that shows progress, or how much of a quota is used. */

import type { Tone } from "./Badges";

/** A share between 0 and 1. Without one, the bar shows work of unknown length. */
export function ProgressBar({ label, share, tone = "info" }: { label: string; share?: number; tone?: Tone }) {
  const percent = share === undefined ? undefined : Math.round(100 * Math.min(share, 1));
  return (
    <div
      class={`bar ${tone} ${share === undefined ? "endless" : ""}`}
      role="progressbar"
      aria-label={label}
      aria-valuenow={percent}
    >
      <div style={{ width: `${percent ?? 30}%` }} />
    </div>
  );
}
