import type { Summary } from "../../api/types";

/** When a run's or a group's latest status held. Only a live one's is the status now. */
export function latestWord({ state }: Summary): string {
  if (state === "live") return "now";
  return state === "closed" ? "at the end" : "when last heard";
}
