import type { Run } from "../../api/types";

/** When a run's latest status held. Only a live run's is the status now. */
export function latestWord({ state }: Run): string {
  if (state === "live") return "now";
  return state === "closed" ? "at the end" : "when last heard";
}
