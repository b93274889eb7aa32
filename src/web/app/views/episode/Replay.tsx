import type { JSX } from "preact";
import { token } from "../../api/client";
import type { Resource } from "../../api/resource";
import type { Incident, Run, World } from "../../api/types";
import { shellCommand } from "../../format";
import { Copyable } from "../../parts/Copyable";
import { Card, Empty, Loaded } from "../../parts/layout";
import { useSample } from "../summary/SampleNote";

const DEFAULT_URL = "http://127.0.0.1:7451";

function command(run: Run, { world, episode }: World): string {
  const url = location.origin + location.pathname.replace(/\/$/, "");
  const words = ["simhealth", "replay", run.id, "--world", `${world}`, "--episode", `${episode}`];
  return shellCommand(url === DEFAULT_URL ? words : [...words, "--url", url]);
}

function obstacle({ attachments }: Incident, wasLeftOut: boolean): string | null {
  const states = attachments.map(({ state }) => state);
  if (states.length === 0 && wasLeftOut) {
    return "Nothing to replay: this failure is not in the sample that the daemon keeps.";
  }
  if (states.length === 0) {
    return "Nothing to replay: the simulator attached no model or states to this failure.";
  }
  if (states.includes("over_quota")) {
    return "Nothing to replay: this run had used up its quota for attachments.";
  }
  return states.includes("incomplete") ? "The model and states have not all arrived." : null;
}

interface Props {
  run: Run;
  world: World;
  incident: Resource<Incident>;
}

export function Replay({ run, world, incident }: Props): JSX.Element {
  // A closed run still shows each world's last episode, but one that was not kept has no end.
  const wasLeftOut = useSample(run) !== null && run.state === "closed" && !world.ended_at;
  const ready = (
    <div class="card-body">
      <Copyable label="Replay command" text={command(run, world)} />
      <p class="muted">
        Steps the stored model up to the failure again; none of the simulator's files are needed.
        Add <code>--out DIR</code> to get files for MuJoCo's viewer.
      </p>
      {token.value !== null && (
        <p class="muted">
          It needs your token in <code>SIMHEALTH_TOKEN</code>.
        </p>
      )}
    </div>
  );
  return (
    <Card title="Replay">
      <Loaded from={incident}>
        {(data) => {
          const why = obstacle(data, wasLeftOut);
          return why ? <Empty>{why}</Empty> : ready;
        }}
      </Loaded>
    </Card>
  );
}
