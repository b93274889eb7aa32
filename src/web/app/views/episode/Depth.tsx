// What the depth chart shows of an episode, and the words that keep it from misleading.
import type { JSX } from "preact";
import type { Resource } from "../../api/resource";
import type { Failure, Parts, Policy, Timeline, World } from "../../api/types";
import { DepthChart, type Curve, type Line } from "../../charts/DepthChart";
import { seconds } from "../../format";
import { Card, Loaded, Switch } from "../../parts/layout";
import { Pair } from "../../parts/text";
import { faultContacts, isAboutDepth, nearestStep, type Clip } from "../../player/clip";
import type { Moment } from "../../player/moment";
import { route } from "../../route";
import { failedByDepth, failingFit, hardDepthM } from "./rules";

const HEIGHT = { alone: 260, underPicture: 150 };
/** A step with this many contacts may have had more. */
const MOST_CLIP_CONTACTS = 16;
const SPANS = [
  ["", "Clip"],
  ["episode", "Whole episode"],
] as const;

const WARNING = { name: "warning", colour: "degraded", dash: [2, 3] };
const LIMIT = { name: "limit", colour: "invalid", dash: [7, 4] };
const HARD = { name: "hard", colour: "invalid", dash: [] };

function isSamePair(one: Parts | null, { a, b }: Parts): boolean {
  return (one?.a === a && one.b === b) || (one?.a === b && one.b === a);
}

/** The depths that the failing pair was held to, or else the pair that went deepest. */
function linesOf(policy: Policy, world: World, timeline: Timeline): [Line[], Parts | null] {
  const { failure, peak } = world;
  const fit = failingFit(world);
  if (fit) return [[{ ...WARNING, name: "wall warning", depthM: fit.wall_m }], failure];
  const held = failedByDepth(failure) ? failure : timeline;
  const limits = [
    { ...LIMIT, depthM: held.limit_m },
    { ...HARD, depthM: hardDepthM(policy, held) },
  ];
  if (failedByDepth(failure) && !isSamePair(peak, failure)) return [limits, failure];
  return [[{ ...WARNING, depthM: timeline.warn_m }, ...limits], peak];
}

function deepestCurve(world: World, timeline: Timeline, clip: Clip | undefined): Curve {
  const look = { name: "Deepest contact", colour: "accent" };
  if (!clip) {
    return { ...look, points: timeline.points, dotted: world.frames > timeline.points.length };
  }
  const points = clip.steps.flatMap(({ t_s, depth_m }) =>
    depth_m === null ? [] : { t_s, depth_m },
  );
  return { ...look, points, dotted: false };
}

/** Empty if the parts at fault never touched. */
function faultDepths(clip: Clip): Curve["points"] {
  const points = clip.steps.flatMap(({ t_s, contacts }, step) => {
    const [deepest] = faultContacts(clip, step);
    if (deepest) return { t_s, depth_m: Math.max(0, deepest.depth_m) };
    const listsAll = contacts !== null && contacts.length < MOST_CLIP_CONTACTS;
    return listsAll ? { t_s, depth_m: 0 } : [];
  });
  return points.some(({ depth_m }) => depth_m > 0) ? points : [];
}

/** The timeline has only the deepest contact. A clip has the pair's own depth, near the end. */
function faultCurves(failure: Failure | null, clip: Clip | undefined): Curve[] {
  if (clip && !isAboutDepth(clip)) return [];
  const points = clip ? faultDepths(clip) : [];
  const ofFailure = failure !== null && (!clip || clip.flag === failure.flag);
  if (ofFailure && points.length === 0 && failure.depth_m) {
    points.push({ t_s: failure.t_s, depth_m: failure.depth_m });
  }
  if (points.length === 0) return [];
  const look = ofFailure
    ? { name: "Failing pair", colour: "invalid" }
    : { name: "Flagged parts", colour: "degraded" };
  return [{ ...look, points, dotted: points.length === 1 }];
}

interface Props {
  policy: Policy;
  world: World;
  timeline: Resource<Timeline>;
  clip: Clip | undefined;
  moment: Moment;
}

function Chart({ policy, world, data, clip, moment }: Props & { data: Timeline }): JSX.Element {
  const { failure } = world;
  const spansClip = isLong(clip) && route.value.query.get("span") !== "episode";
  const deepest = deepestCurve(world, data, spansClip ? clip : undefined);
  const [lines, pair] = linesOf(policy, world, data);
  const cursor = clip && {
    timeS: moment.timeS,
    seek: (timeS: number) => moment.seek(nearestStep(clip, timeS)),
    scrubs: spansClip,
  };
  return (
    <>
      <DepthChart
        key={`${data.episode} ${spansClip}`}
        curves={[deepest, ...faultCurves(failure, clip)]}
        lines={lines}
        failedAtS={failure?.t_s ?? null}
        height={
          world.clips?.some(({ state }) => state === "stored") ? HEIGHT.underPicture : HEIGHT.alone
        }
        cursor={cursor}
      />
      <p class="chart-note muted">
        {failure && !failedByDepth(failure) && <b>This episode did not fail by depth. </b>}
        {!failure && world.problem && <b>Its problem is not one of depth. </b>}
        {pair?.a && (
          <>
            The lines are for <Pair of={pair} />.{" "}
          </>
        )}
        {deepest.dotted &&
          `Each dot is the deepest check in ${seconds(data.stretch_s)}; in between, the depth may have been far less.`}
      </p>
    </>
  );
}

/** Whether the clip has enough depths for a curve of its own. */
function isLong(clip: Clip | undefined): boolean {
  return (clip?.steps.filter(({ depth_m }) => depth_m !== null).length ?? 0) > 1;
}

export function Depth(props: Props): JSX.Element {
  const controls = isLong(props.clip) && <Switch label="Span" param="span" options={SPANS} />;
  return (
    <Card title="Depth over time" controls={controls}>
      <Loaded from={props.timeline}>{(data) => <Chart {...props} data={data} />}</Loaded>
    </Card>
  );
}
