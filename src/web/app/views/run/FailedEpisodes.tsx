import type { JSX } from "preact";
import { useRunPart } from "../../api/run";
import type { Page, Run, World } from "../../api/types";
import { count, seconds } from "../../format";
import { Card, Empty, Loaded, Pager } from "../../parts/layout";
import { Flag } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Age } from "../../parts/text";
import { episodeLink, route } from "../../route";

const PAGE_SIZE = 10;

const episodeKey = ({ world, episode }: World): string => `${world} ${episode}`;

function columns(run: Run): Column<World>[] {
  return [
    {
      title: "Episode",
      cell: ({ world, episode }) => (
        <a class="row-link" href={episodeLink(run.id, world, episode)}>
          World {world}, episode {episode}
        </a>
      ),
    },
    {
      title: "Flag",
      class: "minor",
      cell: ({ failure }) => failure && <Flag name={failure.flag} />,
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

function summary(total: number, openCount: number): string {
  if (openCount === 0) return `${count(total)}, newest first`;
  const part = openCount > PAGE_SIZE ? `${PAGE_SIZE} of the ` : "";
  return `${count(total)}: first ${part}${count(openCount)} not ended, then the newest`;
}

export function FailedEpisodes({ run }: { run: Run }): JSX.Element {
  const cursor = route.value.query.get("failed");
  const ended = useRunPart<Page<"episodes", World>>(run, "episodes", {
    worst_status: "INVALID",
    order: "newest",
    limit: PAGE_SIZE,
    cursor,
  });
  // A closed run's worlds are its last episodes, which the other list has too.
  const openCount = run.state === "closed" ? 0 : run.world_counts.INVALID;
  const open = useRunPart<Page<"worlds", World>>(run, openCount > 0 && !cursor ? "worlds" : null, {
    status: "INVALID",
    limit: PAGE_SIZE,
  });

  const total = openCount + run.episode_counts.INVALID;
  return (
    <Card title="Failed episodes" note={total > 1 && summary(total, openCount)}>
      <Loaded from={ended}>
        {({ episodes, next_cursor }) => {
          const all = [...(open.data?.worlds ?? []), ...episodes];
          const rows = [...new Map(all.map((row) => [episodeKey(row), row])).values()];
          if (total === 0) {
            return (
              <Empty>{run.frames > 0 ? "No episode has failed." : "No frames to judge."}</Empty>
            );
          }
          return (
            <>
              <Table
                label="Failed episodes"
                columns={columns(run)}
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
