import { isBehind } from "../../api/health";
import { isGroup } from "../../api/run";
import type { Place, Summary } from "../../api/types";

/** When a run's or a group's latest status held. Only a live one's is the status now. */
export function latestWord({ state }: Summary): string {
  if (state === "live" && !isBehind()) return "now";
  return state === "closed" ? "at the end" : "when last heard";
}

export function placeWords(of: Summary, { run, world, episode }: Place): string {
  return `in ${isGroup(of) ? `run ${run}, ` : ""}world ${world}, episode ${episode}`;
}

/**
 * After a close, the worlds of a run with many episodes show only the start of one more. They look
 * healthy however the run went.
 */
export function endsMidEpisode({ state, episodes, worlds, world_counts }: Summary): boolean {
  return state === "closed" && episodes > worlds - world_counts.UNKNOWN;
}
