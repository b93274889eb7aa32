// The commands that take a stored failure further.
import type { JSX } from "preact";
import { token } from "../../api/client";
import type { Resource } from "../../api/resource";
import type { Incident, Run, World } from "../../api/types";
import { shellCommand } from "../../format";
import { Copyable } from "../../parts/Copyable";
import { Loaded } from "../../parts/layout";
import { useSample } from "../summary/SampleNote";

const DEFAULT_URL = "http://127.0.0.1:7451";
const STATES = "states.zst";
const FOLDER = "failure";
const REPLAY_IN_PYTHON = `python -c "import simhealth; print(simhealth.replay('${FOLDER}'))"`;

function command(verb: string, run: Run, { world, episode }: World, ...more: string[]): string {
  const url = location.origin + location.pathname.replace(/\/$/, "");
  const place = ["--world", `${world}`, "--episode", `${episode}`];
  const words = ["simhealth", verb, run.id, ...place, ...more];
  return shellCommand(url === DEFAULT_URL ? words : [...words, "--url", url]);
}

function obstacle({ attachments }: Incident, wasLeftOut: boolean): string | null {
  const files = attachments.filter(({ name }) => name.endsWith(".zst"));
  const states = files.map(({ state }) => state);
  if (states.length === 0 && wasLeftOut) {
    return "Nothing to replay: this failure is not in the sample that the daemon keeps.";
  }
  if (states.includes("over_quota")) {
    return "Nothing to replay: this run had used up its quota for attachments.";
  }
  if (states.includes("incomplete")) return "The model and states have not all arrived.";
  if (files.some(({ name }) => name === STATES)) return null;
  return "Nothing to replay: the simulator attached no model or states to this failure.";
}

interface Props {
  run: Run;
  world: World;
  incident: Resource<Incident>;
}

export function Commands({ run, world, incident }: Props): JSX.Element {
  // A closed run still shows each world's last episode, but one that was not kept has no end.
  const wasLeftOut = useSample(run) !== null && run.state === "closed" && !world.ended_at;
  const ready = (
    <div class="card-body">
      <h3>Find settings that cure it</h3>
      <Copyable label="Fix command" text={command("fix", run, world)} />
      <h3>Step it again</h3>
      <Copyable label="Replay command" text={command("replay", run, world, "--out", FOLDER)} />
      <p class="muted">
        Neither needs the simulator's files.
        {token.value !== null && (
          <>
            {" "}
            They need your token in <code>SIMHEALTH_TOKEN</code>.
          </>
        )}
      </p>
      <details>
        <summary>If this run used another release of MuJoCo</summary>
        <p class="muted">
          A model loads only in the release that saved it. The replay command still writes its
          folder, which the simulator's own Python can step:
        </p>
        <Copyable label="Replay in Python" text={REPLAY_IN_PYTHON} />
      </details>
    </div>
  );
  return (
    <section class="commands" aria-label="Replay">
      <Loaded from={incident}>
        {(data) => {
          const why = obstacle(data, wasLeftOut);
          return why ? <p class="empty">{why}</p> : ready;
        }}
      </Loaded>
    </section>
  );
}
