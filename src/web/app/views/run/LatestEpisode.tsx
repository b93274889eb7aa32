// A stop on the way from the grid to the episode that gave a world its colour.
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { useResource } from "../../api/resource";
import type { EpisodePage, World } from "../../api/types";
import { Loaded } from "../../parts/layout";
import { Missing } from "../../parts/Missing";
import { episodeLink, withQuery } from "../../route";

interface Props {
  idOrName: string;
  world: number;
  status: string;
}

export function LatestEpisode({ idOrName, world, status }: Props): JSX.Element {
  const root = `v1/runs/${encodeURIComponent(idOrName)}`;
  const current = useResource<World>(`${root}/worlds/${world}`);
  const params = { world, worst_status: status, order: "newest", limit: 1 };
  const isCurrent = current.data?.worst_status === status;
  const ended = useResource<EpisodePage>(
    current.data && !isCurrent ? withQuery(`${root}/episodes`, params) : null,
  );
  const episode = isCurrent ? current.data?.episode : ended.data?.episodes[0]?.episode;
  useEffect(() => {
    if (episode !== undefined) location.replace(episodeLink(idOrName, world, episode));
  }, [idOrName, world, episode]);

  const refusal = current.refusal ?? ended.refusal;
  if (refusal) return <Missing message={refusal.message} run={idOrName} />;
  if (episode !== undefined || !ended.data) return <Loaded from={{}}>{() => null}</Loaded>;
  const why = ended.data.sample ? ", since the store keeps only a sample of this run" : "";
  return (
    <Missing message={`No ${status} episode of world ${world} is kept${why}.`} run={idOrName} />
  );
}
