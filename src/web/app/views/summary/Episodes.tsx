// The episodes that failed, or that saw the chosen flag: first those still going, then the newest.
import type { JSX } from "preact";
import type { Resource } from "../../api/resource";
import { isGroup, usePart } from "../../api/run";
import type { Episode, EpisodePage, Page, Sample, Summary } from "../../api/types";
import { count, length, seconds } from "../../format";
import { Card } from "../../parts/layout";
import { cursorIn, Paged } from "../../parts/Paged";
import { Flag, StatusBadge } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Age, Name, Pair } from "../../parts/text";
import { episodeLink } from "../../route";
import { chosenFlag, FlagChoice } from "./FlagChoice";

const PAGE_SIZE = 10;
/** A cursor with this before it is one in the list of episodes that have not ended. */
const OPEN = "open-";

const episodeKey = ({ run, world, episode }: Episode): string => `${run} ${world} ${episode}`;

function whatHappened(episode: Episode, flag: string | null): JSX.Element {
  const seen = flag === null || flag === episode.failure?.flag ? undefined : episode.seen[flag];
  if (!seen) return <span class="problem">{episode.problem}</span>;
  if (seen.detail) return <span class="problem">{seen.detail}</span>;
  return (
    <>
      <Pair of={seen} />{" "}
      {seen.depth_m !== null && <span class="muted">{length(seen.depth_m)}</span>}
    </>
  );
}

function columns(withRun: boolean, flag: string | null): Column<Episode>[] {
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
      title: flag ? "Health" : "Flag",
      class: "minor",
      cell: ({ failure, worst_status }) =>
        failure && !flag ? (
          <Flag name={failure.flag} failed />
        ) : (
          <StatusBadge status={worst_status} />
        ),
    },
    { title: "Problem", class: "wide", cell: (episode) => whatHappened(episode, flag) },
    {
      title: "At",
      class: "number minor",
      cell: ({ failure, seen }) => seconds(flag ? seen[flag]?.first_t_s : failure?.t_s),
    },
    {
      title: "Ended",
      class: "number muted minor",
      cell: ({ ended_at, frozen }) =>
        ended_at ? <Age at={ended_at} /> : frozen ? "no, frozen" : "not yet",
    },
  ];
}

interface Listing extends Page<"episodes", Episode> {
  open: number;
  sample: Sample | null;
}

/** The two lists as one. The last page of open episodes is also the first of the ended ones. */
function useListing(of: Summary, flag: string | null): Resource<Listing> {
  const filter = { flag, worst_status: flag ? null : "INVALID", limit: PAGE_SIZE };
  const cursor = cursorIn("episodes");
  const inOpen = cursor === undefined || cursor.startsWith(OPEN);
  const open = usePart<Page<"episodes", Episode>>(of, "open_episodes", {
    ...filter,
    cursor: inOpen ? cursor?.slice(OPEN.length) : null,
  });
  const ended = usePart<EpisodePage>(of, "episodes", {
    ...filter,
    order: "newest",
    cursor: inOpen ? null : cursor,
  });
  const state = {
    path: [open.path, ended.path].join(),
    refusal: open.refusal ?? ended.refusal,
    outdated: open.outdated === true || ended.outdated,
    unconfirmed: open.unconfirmed === true || ended.unconfirmed,
  };
  if (!open.data || !ended.data) return state;

  const going = inOpen ? open.data.episodes : [];
  const data = { ...ended.data, open: open.data.total ?? 0 };
  if (inOpen && open.data.next_cursor !== null) {
    return {
      ...state,
      data: { ...data, episodes: going, next_cursor: OPEN + open.data.next_cursor },
    };
  }
  // An episode may have ended between the two answers.
  const all = new Map([...going, ...data.episodes].map((row) => [episodeKey(row), row]));
  return { ...state, data: { ...data, episodes: [...all.values()] } };
}

function summary(total: number, { open, sample }: Listing, flag: string | null): string {
  let many = count(total);
  if (sample)
    many = `A sample of ${flag ? "the" : `${count(sample.failed_kept + open)} of`} ${many}`;
  if (open === 0) return `${many}, newest first`;
  if (open >= total) return `${many}, not ended yet`;
  return `${many}: first ${count(open)} not ended, then the newest`;
}

export function Episodes({ of }: { of: Summary }): JSX.Element {
  const flag = chosenFlag();
  const listing = useListing(of, flag);
  const { data } = listing;
  const title = flag ? `Episodes with ${flag}` : "Failed episodes";
  const total = flag ? (of.flag_counts[flag] ?? 0) : (data?.open ?? 0) + of.episode_counts.INVALID;
  const none = flag ? "No episode has seen it." : "No episode has failed.";
  return (
    <Card
      title={title}
      note={data && total > 1 && summary(total, data, flag)}
      controls={<FlagChoice of={of} />}
    >
      <Paged
        from={listing}
        param="episodes"
        pageSize={PAGE_SIZE}
        rows={(page) => page.episodes}
        empty={total > 0 && data?.sample ? "None of these episodes is kept any more." : none}
      >
        {(rows) => (
          <div class="blocks">
            <Table
              label={title}
              columns={columns(isGroup(of), flag)}
              rows={rows}
              rowKey={episodeKey}
            />
          </div>
        )}
      </Paged>
    </Card>
  );
}
