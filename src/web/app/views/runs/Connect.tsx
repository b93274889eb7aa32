import type { JSX } from "preact";
import { Copyable } from "../../parts/Copyable";

const WAYS = [
  ["Any MuJoCo program in Python, unchanged", "python -m simhealth train.py"],
  ["A MuJoCo model", "simhealth run model.xml"],
  ["MuJoCo in Python", 'with simhealth.watch(model, data, name="grasp") as w:\n    w.step(1000)'],
  ["Gymnasium", 'env = simhealth.gym.Watch(gymnasium.make("Walker2d-v5"), name="ppo")'],
  [
    "Any other simulator: JSON lines over TCP",
    [
      '{"type":"open","name":"hello"}',
      '{"type":"frame","t_s":0,"contacts":[{"a":"cube","b":"floor","dist_m":-0.0002}]}',
      '{"type":"close"}',
    ].join("\n"),
  ],
] as const;

export function Connect(): JSX.Element {
  return (
    <section class="card connect" aria-label="No runs yet">
      <h2>No runs yet</h2>
      <p class="muted">
        Connect a simulator and its run appears here. Clients send to <code>127.0.0.1:7450</code>;
        if the daemon's <code>--listen</code> is another address, set <code>SIMHEALTH_SERVER</code>{" "}
        to it.
      </p>
      {WAYS.map(([title, text]) => (
        <div key={title}>
          <h3>{title}</h3>
          <Copyable label={title} text={text} />
        </div>
      ))}
    </section>
  );
}
