import type { JSX } from "preact";
import { isGroup, usePart, useParts, useRunsOf } from "../../api/run";
import type { Episode, EpisodePage, Page, Sample, Summary, World } from "../../api/types";
import { count, seconds } from "../../format";
import { Card, Empty, Loaded, Pager } from "../../parts/layout";
import { Flag } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Age, Name } from "../../parts/text";
import { episodeLink, route } from "../../route";

const PAGE_SIZE = 10;

/** Failures that have not ended are looked for in this many of a group's runs. */
const MOST_OPEN_RUNS = 8;
const MOST_FAILED_RUNS = 100;

const episodeKey = ({ run, world, episode }: Episode): string => `${run} ${world} ${episode}`;

function columns(withRun: boolean): Column<Episode>[] {
  return [
    {
      title: "Episode",
      cell: ({ run, world, episode }) => (
        <a class="row-link stack" href={episodeLink(run, world, episode)}>
          World {world}, episode {episode}
          {withRun && (
            <code class="muted">
              <Name text={run} />
            </code>
          )}
        </a>
      ),
    },
    {
      title: "Flag",
      class: "minor",
      cell: ({ failure }) => failure && <Flag name={failure.flag} failed />,
    },
    {
      title: "Problem",
      class: "wide",
      cell: ({ problem }) => <span class="problem">{problem}</span>,
    },
    { title: "At", class: "number minor", cell: ({ failure }) => seconds(failure?.t_s) },
    {
      title: "Ended",
      class: "number muted minor",
      cell: ({ ended_at, frozen }) =>
        ended_at ? <Age at={ended_at} /> : frozen ? "no, frozen" : "not yet",
    },
  ];
}

/** The first few failed episodes that are still going, and how many there are in all. */
function useOpenFailures(of: Summary): [shown: Episode[], count: number] {
  // A closed run's worlds are its last episodes, which the other list has too.
  const mayHaveAny = (each: Summary): boolean =>
    each.state !== "closed" && each.world_counts.INVALID > 0;
  const failedRuns = useRunsOf(isGroup(of) && mayHaveAny(of) ? of : null, {
    worst_status: "INVALID",
    limit: MOST_FAILED_RUNS,
  });
  const runs = (isGroup(of) ? (failedRuns.data?.runs ?? []) : [of]).filter(mayHaveAny);
  const asked = runs.slice(0, MOST_OPEN_RUNS);
  const pages = useParts<Page<"worlds", World>>(asked, "worlds", {
    status: "INVALID",
    limit: PAGE_SIZE,
  });

  const shown: Episode[] = [];
  let total = 0;
  runs.forEach((run, index) => {
    const page = pages.outdated ? undefined : pages.data?.[index];
    // A world that has just been reset still counts as INVALID, but its failure has ended.
    const failed = page?.worlds.filter((world) => world.failure) ?? [];
    shown.push(...failed.map((world) => ({ ...world, run: run.id })));
    total += page?.next_cursor === null ? failed.length : run.world_counts.INVALID;
  });
  return [shown.slice(0, PAGE_SIZE), total];
}

function summary(total: number, openCount: number, sample?: Sample | null): string {
  const many = sample
    ? `A sample of ${count(sample.failed_kept + openCount)} of ${count(total)}`
    : count(total);
  if (openCount === 0) return `${many}, newest first`;
  const part = openCount > PAGE_SIZE ? `${PAGE_SIZE} of the ` : "";
  return `${many}: first ${part}${count(openCount)} not ended, then the newest`;
}

export function FailedEpisodes({ of }: { of: Summary }): JSX.Element {
  const cursor = route.value.query.get("failed");
  const ended = usePart<EpisodePage>(of, "episodes", {
    worst_status: "INVALID",
    order: "newest",
    limit: PAGE_SIZE,
    cursor,
  });
  const [open, openCount] = useOpenFailures(of);

  const total = openCount + of.episode_counts.INVALID;
  return (
    <Card title="Failed episodes" note={total > 1 && summary(total, openCount, ended.data?.sample)}>
      <Loaded from={ended}>
        {({ episodes, next_cursor }) => {
          const all = cursor ? episodes : [...open, ...episodes];
          const rows = [...new Map(all.map((row) => [episodeKey(row), row])).values()];
          if (total === 0) {
            return (
              <Empty>{of.frames > 0 ? "No episode has failed." : "No frames to judge."}</Empty>
            );
          }
          if (rows.length === 0 && ended.data?.sample) {
            return <Empty>None of these failed episodes is kept any more.</Empty>;
          }
          return (
            <>
              <Table
                label="Failed episodes"
                columns={columns(isGroup(of))}
                rows={rows}
                rowKey={episodeKey}
              />
              <Pager param="failed" next={next_cursor} />
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
