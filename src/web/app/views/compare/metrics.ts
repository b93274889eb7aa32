import { length, percent, ratio } from "../../format";

export interface Metric {
  name: string;
  format: (value: number) => string;
  /** Why no world might have this metric. */
  needs: string;
}

const FRAMES = "at least one frame";
const SEATED = "a fit in its policy, with the peg seated";

export const METRICS = new Map<string, Metric>([
  ["penetration_m", { name: "Peak depth", format: length, needs: FRAMES }],
  ["invalid_share", { name: "Share of episodes failed", format: percent, needs: FRAMES }],
  ["lean_ratio", { name: "Peak lean ratio", format: ratio, needs: SEATED }],
  ["wall_penetration_m", { name: "Peak wall depth", format: length, needs: SEATED }],
]);
