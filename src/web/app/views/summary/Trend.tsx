import type { JSX } from "preact";
import { usePart } from "../../api/run";
import type { Bucket, OutcomeReport, Summary } from "../../api/types";
import { TrendChart } from "../../charts/TrendChart";
import { Card, Empty, Loaded } from "../../parts/layout";

type Rises = OutcomeReport["trend"];

/** The daemon's word on flags, and on failures too if their share is moving. */
function reading({ flagged, failed }: Rises): string {
  const moving = failed.verdict === "rising" || failed.verdict === "falling";
  return moving ? `${flagged.summary} ${failed.summary}` : flagged.summary;
}

export function Trend({ of, rise }: { of: Summary; rise: Rises | undefined }): JSX.Element {
  const trend = usePart<{ buckets: Bucket[] }>(of, "trend");
  return (
    <Card title="Trend" note="share of episodes, in the order they ended">
      <Loaded from={trend}>
        {({ buckets }) =>
          buckets.length < 2 ? (
            <Empty>A trend needs at least two ended episodes.</Empty>
          ) : (
            <>
              <TrendChart buckets={buckets} />
              {rise && <p class="card-body">{reading(rise)}</p>}
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
