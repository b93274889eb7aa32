import type { JSX } from "preact";
import type { Failure, Policy, SeenFlag, World } from "../../api/types";
import { amount, length, ratio, seconds } from "../../format";
import { Copyable } from "../../parts/Copyable";
import { Facts, type Fact } from "../../parts/layout";
import { FlagLink } from "../../parts/status";
import { Name, Pair } from "../../parts/text";
import { helpLink } from "../../route";
import { failedByDepth, failingFit, hardDepthM } from "./rules";

type Optional = [value: unknown, fact: Fact];

function present(facts: Optional[]): Fact[] {
  return facts.filter(([value]) => value !== null && value !== undefined).map(([, fact]) => fact);
}

function subject(of: Failure | SeenFlag): Optional[] {
  return [
    [of.a, [of.b === null ? "Part" : "Pair", <Pair of={of} />]],
    [of.amount, ["Amount", amount(of.amount, of.unit)]],
    [of.threshold, ["Threshold", amount(of.threshold, of.unit)]],
  ];
}

function failureFacts(policy: Policy, world: World, failure: Failure): Fact[] {
  const { depth_m, lean_ratio, reason, detail, unit } = failure;
  const fit = failingFit(world);
  const held = failedByDepth(failure) ? failure : null;
  const hardM = held && hardDepthM(policy, held);
  return present([
    [true, ["Flag", <FlagLink name={failure.flag} failed />]],
    [true, ["Rule", <code>{failure.rule}</code>]],
    [true, ["At", seconds(failure.t_s)]],
    ...subject(failure),
    [fit, ["Fit", <Name text={fit?.name ?? ""} />]],
    [lean_ratio, ["Lean ratio", ratio(lean_ratio)]],
    [fit, ["Fails past", ratio(fit?.fail_ratio)]],
    [depth_m, [fit ? "Wall depth" : "Depth", length(depth_m)]],
    [held, ["Limit", length(held?.limit_m)]],
    [hardM, ["Hard depth", length(hardM)]],
    [reason, ["Override's reason", reason]],
    [unit ? null : detail, ["The source says", detail]],
  ]);
}

function warningFacts({ seen }: World, flag: string | undefined): Fact[] {
  const worst = seen[flag ?? ""];
  if (!flag || !worst) return [];
  return present([
    [true, ["Flag", <FlagLink name={flag} />]],
    [true, ["First seen at", seconds(worst.first_t_s)]],
    ...subject(worst),
    [worst.depth_m, ["Deepest", length(worst.depth_m)]],
  ]);
}

interface Props {
  policy: Policy;
  world: World;
  /** The warning whose clip is shown, if one is. */
  flag: string | null;
}

export function Diagnosis({ policy, world, flag }: Props): JSX.Element {
  const { failure, seen, advice, accepting_override } = world;
  const shown = flag ?? failure?.flag ?? Object.keys(seen).find((name) => seen[name]?.detail);
  const facts =
    failure && flag === null ? failureFacts(policy, world, failure) : warningFacts(world, shown);
  return (
    <div class="diagnosis">
      <Facts look="list" facts={facts} />
      {advice.length > 0 && (
        <div class="card-body">
          <h3>What to try</h3>
          <ol>
            {advice.map(({ code, message }) => (
              <li key={code + message}>{message}</li>
            ))}
          </ol>
        </div>
      )}
      {shown && (
        <p class="card-foot">
          <a href={helpLink(shown)}>What {shown} means, and what to do</a>
        </p>
      )}
      {accepting_override && (
        <details>
          <summary>If this overlap is intended, accept it in a policy</summary>
          <p class="muted">
            Save this as a file for <code>--policy</code>, or add the override to the one you have.
          </p>
          <Copyable
            label="Accepting policy"
            text={JSON.stringify({ overrides: [accepting_override] })}
          />
        </details>
      )}
    </div>
  );
}
