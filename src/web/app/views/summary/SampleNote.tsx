import type { JSX } from "preact";
import { usePart } from "../../api/run";
import type { EpisodePage, Sample, Summary } from "../../api/types";
import { count } from "../../format";

const LIMITS = {
  count: "keep-episodes or keep-failures",
  size: "max-store",
  age: "max-age",
};

/** Null while every ended episode is kept. */
export function useSample(of: Summary): Sample | null {
  const page = usePart<EpisodePage>(of, of.episodes > 0 ? "episodes" : null, { limit: 1 });
  return page.data?.sample ?? null;
}

export function SampleNote({ of }: { of: Summary }): JSX.Element | null {
  const sample = useSample(of);
  if (!sample) return null;
  const { kept, episodes, failed, failed_kept, reasons } = sample;
  const failures = `, with ${failed_kept < failed ? `${count(failed_kept)} of the` : "all"} ${count(failed)} that failed`;
  const limits = reasons.map((reason) => LIMITS[reason]).join(", and ");
  return (
    <p class="pin" role="note">
      <strong>Sampled</strong> The store keeps {count(kept)} of {count(episodes)} ended episodes
      {failed > 0 && failures}
      {limits && `, because of ${limits}`}. Totals count them all.
    </p>
  );
}
