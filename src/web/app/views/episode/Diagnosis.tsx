import type { JSX } from "preact";
import { usePart } from "../../api/run";
import type { EpisodePage, Failure, Run, World } from "../../api/types";
import { amount, length, ratio, seconds } from "../../format";
import { Copyable } from "../../parts/Copyable";
import { Facts, type Fact } from "../../parts/layout";
import { Flag, STATUS_WORDS } from "../../parts/status";
import { Name, Pair } from "../../parts/text";
import { episodeLink } from "../../route";

function particulars(failure: Failure): Fact[] {
  const { a, b, depth_m, limit_m, hard_depth_m, fit, lean_ratio, reason, detail, unit } = failure;
  const optional: [value: unknown, fact: Fact][] = [
    [a, [b === null ? "Part" : "Pair", <Pair of={failure} />]],
    [failure.amount, ["Amount", amount(failure.amount, unit)]],
    [failure.threshold, ["Threshold", amount(failure.threshold, unit)]],
    [depth_m, ["Depth", length(depth_m)]],
    [limit_m, ["Limit", length(limit_m)]],
    [hard_depth_m, ["Hard depth", length(hard_depth_m)]],
    [fit, ["Fit", <Name text={fit ?? ""} />]],
    [lean_ratio, ["Lean ratio", ratio(lean_ratio)]],
    [reason, ["Override's reason", reason]],
    [unit ? null : detail, ["The source says", detail]],
  ];
  return [
    ["Flag", <Flag name={failure.flag} failed />],
    ["Rule", <code>{failure.rule}</code>],
    ["At", seconds(failure.t_s)],
    ...optional.filter(([value]) => value !== null && value !== undefined).map(([, fact]) => fact),
  ];
}

export function Diagnosis({ world }: { world: World }): JSX.Element {
  return (
    <section class={`card diagnosis ${world.worst_status}`} aria-label="What went wrong">
      <p class="sentence">{world.problem}</p>
      {world.failure && <Facts look="list" facts={particulars(world.failure)} />}
      {world.advice.length > 0 && (
        <div class="card-body">
          <h3>What to try</h3>
          <ol>
            {world.advice.map(({ code, message }) => (
              <li key={code + message}>{message}</li>
            ))}
          </ol>
        </div>
      )}
      {world.accepting_override && (
        <details>
          <summary>If this overlap is intended, add this to the policy's overrides</summary>
          <Copyable label="Accepting override" text={JSON.stringify(world.accepting_override)} />
        </details>
      )}
    </section>
  );
}

/** Leads from an episode that did not fail to the same world's latest one that did. */
export function LastFailure({ run, world }: { run: Run; world: number }): JSX.Element | null {
  const params = { world, worst_status: "INVALID", order: "newest", limit: 1 };
  const page = usePart<EpisodePage>(run, "episodes", params).data;
  const last = page?.episodes[0];
  if (!last) return null;
  const lead = page.sample ? "This world's latest kept failure is" : "This world last failed";
  return (
    <a class="callout" href={episodeLink(run.id, world, last.episode)}>
      <span class="muted">
        {lead} in episode {last.episode}
      </span>
      <span class="sentence">{last.problem}</span>
      <span class="go">Open that episode ›</span>
    </a>
  );
}

/** Leads from an episode with no frames to the one before, by which the grid shows its world. */
export function PreviousEpisode({ run, world }: { run: Run; world: World }): JSX.Element | null {
  const episode = world.episode - 1;
  const { data } = usePart<World>(run, `worlds/${world.world}`, { episode });
  // LastFailure already leads to one that failed.
  if (!data || data.failure) return null;
  return (
    <a class={`callout ${data.status}`} href={episodeLink(run.id, world.world, episode)}>
      <span class="muted">This world was reset after episode {episode}</span>
      <span class="sentence">That episode ended {STATUS_WORDS[data.status]}</span>
      <span class="go">Open that episode ›</span>
    </a>
  );
}
