// The top of the page: what went wrong, in a sentence, a picture and a chart, and what to do next.
import type { JSX } from "preact";
import type { Resource } from "../../api/resource";
import type { ClipEntry, Incident, Run, Timeline, World } from "../../api/types";
import { Switch } from "../../parts/layout";
import { FLAGS } from "../../parts/status";
import { useClip, type Clip } from "../../player/clip";
import { useMoment } from "../../player/moment";
import { Viewport } from "../../player/Viewport";
import { route, withQuery } from "../../route";
import { Commands } from "./Commands";
import { Depth } from "./Depth";
import { Diagnosis } from "./Diagnosis";

const OBSTACLES = {
  incomplete: "its clip has not all arrived",
  over_quota: "this run had used up its quota for attachments",
};

/** The failure's comes first, and then those that the problem's sentence is about. */
function clipsInOrder({ clips = [], seen }: World): ClipEntry[] {
  const rank = ({ flag }: ClipEntry): number => {
    if (flag === null) return 0;
    return seen[flag]?.detail ? 1 : 2;
  };
  return [...clips].sort((a, b) => rank(a) - rank(b));
}

function whyNoPicture(world: World, entry: ClipEntry | undefined): string | null {
  if (entry) return entry.state === "stored" ? null : OBSTACLES[entry.state];
  if (world.failure) return "no clip of this failure is stored";
  return world.problem && "only a run's first episode with each warning gets a clip";
}

function download(clip: Clip): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([clip.bytes], { type: "model/gltf-binary" }));
  link.download = "incident.glb";
  link.click();
  URL.revokeObjectURL(link.href);
}

interface Props {
  run: Run;
  world: World;
  timeline: Resource<Timeline>;
  incident: Resource<Incident>;
}

export function Evidence({ run, world, timeline, incident }: Props): JSX.Element {
  const { episode, failure, problem } = world;
  const entries = clipsInOrder(world);
  const entry = entries.find(({ flag }) => flag === route.value.query.get("clip")) ?? entries[0];
  const path = `v1/runs/${encodeURIComponent(run.id)}/worlds/${world.world}/incident.glb`;
  const isStored = entry?.state === "stored";
  const clip = useClip(isStored ? withQuery(path, { episode, flag: entry.flag }) : null);
  // A live world goes on to other episodes, and a live episode may get a clip that comes first.
  const moment = useMoment(clip.data, {
    episode: route.value.path.includes("/episodes/") ? null : episode,
    clip: entry?.flag ?? null,
  });
  const whyNot = whyNoPicture(world, entry);
  const choices = entries.map(({ flag }) => [flag ?? "", flag ?? failure?.flag ?? ""] as const);
  const sentence = problem ?? FLAGS[entry?.flag ?? ""]?.meaning;
  const { data } = clip;

  const chart = (
    <Depth policy={run.policy} world={world} timeline={timeline} clip={data} moment={moment} />
  );
  if (!sentence) return chart;
  return (
    <section class={`card evidence ${world.worst_status}`} aria-label="What went wrong">
      <header>
        <p class="sentence">{sentence}</p>
        {choices.length > 1 && (
          <Switch
            label="Clip"
            param="clip"
            options={choices}
            usual={entry?.flag ?? ""}
            resets="t"
          />
        )}
        {data && <button onClick={() => download(data)}>Download incident.glb</button>}
      </header>
      <div class="exhibits">
        {isStored && <Viewport clip={clip} moment={moment} />}
        {chart}
        {whyNot && <p class="no-picture">No 3D view: {whyNot}.</p>}
      </div>
      <div class="remedies">
        <Diagnosis policy={run.policy} world={world} flag={entry?.flag ?? null} />
        {failure && <Commands run={run} world={world} incident={incident} />}
      </div>
    </section>
  );
}
