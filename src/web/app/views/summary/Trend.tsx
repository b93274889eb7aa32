import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { usePart } from "../../api/run";
import type { Bucket, EpisodeCounts, OutcomeReport, Summary } from "../../api/types";
import { TrendChart } from "../../charts/TrendChart";
import { count, plural } from "../../format";
import { Card, Empty, Loaded } from "../../parts/layout";

type Rises = OutcomeReport["trend"];

/** The daemon's word on flags, and on failures too if their share is moving. */
function reading({ flagged, failed }: Rises): string {
  const moving = failed.verdict === "rising" || failed.verdict === "falling";
  const isSame =
    flagged.early_share === failed.early_share && flagged.late_share === failed.late_share;
  if (moving && isSame) return failed.summary;
  return moving ? `${flagged.summary} ${failed.summary}` : flagged.summary;
}

/** A close ends every world's episode at once, most of them before they could fail. */
function ranToTheEnd(buckets: Bucket[]): EpisodeCounts[] {
  return buckets
    .map(({ episodes, flagged, failed, cut_short }) => ({
      episodes: episodes - cut_short.episodes,
      flagged: flagged - cut_short.flagged,
      failed: failed - cut_short.failed,
    }))
    .filter(({ episodes }) => episodes > 0);
}

function leftOut(buckets: Bucket[]): string | null {
  const sum = (key: keyof EpisodeCounts): number =>
    buckets.reduce((total, { cut_short }) => total + cut_short[key], 0);
  if (sum("episodes") === 0) return null;
  const failed = sum("failed") > 0 ? `, of which ${count(sum("failed"))} had failed` : "";
  return `The chart leaves out ${plural(sum("episodes"), "episode")} that a close cut short${failed}.`;
}

export function Trend({ of, rise }: { of: Summary; rise: Rises | undefined }): JSX.Element {
  const trend = usePart<{ buckets: Bucket[] }>(of, "trend");
  const buckets = useMemo(() => ranToTheEnd(trend.data?.buckets ?? []), [trend.data]);
  return (
    <Card title="Trend" note="share of episodes, in the order they ended">
      <Loaded from={trend}>
        {(all) =>
          buckets.length < 2 ? (
            <Empty>A trend needs at least two episodes that ran to their end.</Empty>
          ) : (
            <>
              <TrendChart buckets={buckets} />
              <p class="card-foot muted">
                {rise && reading(rise)} {leftOut(all.buckets)}
                {of.seen_flags.includes("DATA_GAP") &&
                  " Its flagged line includes episodes that only lost frames."}
              </p>
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
