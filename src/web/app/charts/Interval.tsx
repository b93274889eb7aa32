import type { JSX } from "preact";
import type { Contrast } from "../api/types";
import { signed } from "../format";

/** How far to each side of the middle the largest value is drawn, in percent of the width. */
const HALF_WIDTH = 47;

/** A difference and its interval, about a line at zero. `reach` is the size that fills a side. */
export function Interval({ of, reach }: { of: Contrast; reach: number }): JSX.Element | null {
  const { difference, low, high, verdict } = of;
  if (difference === null || low === null || high === null) return null;
  const x = (value: number): string => `${50 + HALF_WIDTH * (value / (reach || 1))}%`;
  const label = `${signed(difference)}, with an interval from ${signed(low)} to ${signed(high)}`;
  return (
    <svg class={`interval ${verdict}`} role="img" aria-label={label}>
      <line class="axis" x1="0" x2="100%" y1="12" y2="12" />
      <line class="zero" x1="50%" x2="50%" y1="1" y2="23" />
      <text x="50%" y="34">
        0
      </text>
      <line class="range" x1={x(low)} x2={x(high)} y1="12" y2="12" />
      <circle cx={x(difference)} cy="12" r="4.5" />
    </svg>
  );
}
