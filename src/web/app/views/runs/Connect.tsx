import type { JSX } from "preact";
import { useResource } from "../../api/resource";
import type { DaemonSettings } from "../../api/types";
import { shellCommand } from "../../format";
import { Copyable } from "../../parts/Copyable";
import { Loaded } from "../../parts/layout";
import { helpLink } from "../../route";

const WAYS = [
  ["Any MuJoCo program in Python, unchanged", "python -m simhealth train.py"],
  ["A MuJoCo model", "simhealth run model.xml"],
  [
    "MuJoCo in Python",
    `import mujoco
import simhealth

model = mujoco.MjModel.from_xml_path("model.xml")
data = mujoco.MjData(model)
with simhealth.watch(model, data, name="grasp") as w:
    w.step(1000)`,
  ],
  [
    "Gymnasium",
    `import gymnasium
import simhealth

env = simhealth.gym.Watch(gymnasium.make("Walker2d-v5"), name="ppo")
env.reset()
env.step(env.action_space.sample())
env.close()`,
  ],
  [
    "Any other simulator: JSON lines",
    `simhealth send - <<'END'
{"type":"open","name":"hello"}
{"type":"frame","t_s":0,"contacts":[{"a":"cube","b":"floor","dist_m":-0.0002}]}
{"type":"close"}
END`,
  ],
] as const;

const LOOPBACK = /^(127\.|\[::1\]|localhost$)/;

/** A daemon that listens on every address is reached by the name that this page was. */
function environment(ingest: string, needs_token: boolean): string {
  const server = ingest.replace(/^(0\.0\.0\.0|\[::\])(?=:)/, location.hostname);
  const url = new URL(".", location.href);
  const lines = [
    `export SIMHEALTH_SERVER=${shellCommand([server])}`,
    `export SIMHEALTH_URL=${shellCommand([url.origin + url.pathname.replace(/\/$/, "")])}`,
  ];
  if (needs_token) lines.push("export SIMHEALTH_TOKEN=YOUR_WRITE_TOKEN");
  return lines.join("\n");
}

function Address({ daemon }: { daemon: DaemonSettings }): JSX.Element {
  if (daemon.ingest === null) {
    return (
      <p>
        This is a fleet's view, which takes no frames. Simulators connect to a daemon that was
        started with <code>simhealthd --ship</code>.
      </p>
    );
  }
  const onlyThere = LOOPBACK.test(daemon.ingest) && !LOOPBACK.test(location.hostname);
  return (
    <>
      <h3>First, say where this daemon is</h3>
      <Copyable
        label="Where this daemon is"
        text={environment(daemon.ingest, daemon.needs_token)}
      />
      {daemon.needs_token && (
        <p class="muted">
          A simulator needs a <code>write</code> token from the file given to{" "}
          <code>simhealthd --tokens</code>.
        </p>
      )}
      {onlyThere && (
        <p class="muted">
          It takes simulators only from its own machine. <code>simhealthd --listen</code> changes
          that.
        </p>
      )}
    </>
  );
}

export function Connect(): JSX.Element {
  const settings = useResource<DaemonSettings>("v1/daemon", { everyMs: 10_000 });
  return (
    <section class="card connect" aria-label="No runs yet">
      <h2>No runs yet</h2>
      <p class="muted">
        Connect a simulator in any of these ways, and its run appears here. If you are new to
        simhealth, start with <a href={helpLink("tutorial")}>the tutorial</a>.
      </p>
      <Loaded from={settings}>{(daemon) => <Address daemon={daemon} />}</Loaded>
      {WAYS.map(([title, text]) => (
        <div key={title}>
          <h3>{title}</h3>
          <Copyable label={title} text={text} />
        </div>
      ))}
    </section>
  );
}
