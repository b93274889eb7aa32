import type { JSX } from "preact";
import { useRunPart } from "../../api/run";
import type { Bucket, Run } from "../../api/types";
import { TrendChart } from "../../charts/TrendChart";
import { Card, Empty, Loaded } from "../../parts/layout";

export function Trend({ run }: { run: Run }): JSX.Element {
  const trend = useRunPart<{ buckets: Bucket[] }>(run, "trend");
  return (
    <Card title="Trend" note="share of episodes, in the order they ended">
      <Loaded from={trend}>
        {({ buckets }) =>
          buckets.length < 2 ? (
            <Empty>A trend needs at least two ended episodes.</Empty>
          ) : (
            <TrendChart buckets={buckets} />
          )
        }
      </Loaded>
    </Card>
  );
}
