// Which figures a failure was judged by. The others, though the API gives them, would mislead.
import type { Failure, Fit, World } from "../../api/types";

/** Whether its pair's limit and hard depth had a part in it. */
export function failedByDepth(failure: Failure | null): failure is Failure & { limit_m: number } {
  return typeof failure?.limit_m === "number" && failure.rule !== "lean";
}

export function failingFit({ failure, fits }: World): Fit | undefined {
  return fits.find(({ name }) => name === failure?.fit);
}
