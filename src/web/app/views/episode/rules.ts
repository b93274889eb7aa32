// Which figures a failure was judged by. The others, though the API gives them, would mislead.
import type { Failure, Fit, Policy, World } from "../../api/types";

/** Whether its pair's limit and hard depth had a part in it. */
export function failedByDepth(failure: Failure | null): failure is Failure & { limit_m: number } {
  return typeof failure?.limit_m === "number" && failure.rule !== "lean";
}

/** Null under a policy that has switched the hard depth off. */
export function hardDepthM(policy: Policy, of: { hard_depth_m: number | null }): number | null {
  return policy.hard_checks === null ? null : of.hard_depth_m;
}

export function failingFit({ failure, fits }: World): Fit | undefined {
  return fits.find(({ name }) => name === failure?.fit);
}
