import { withQuery, type Params } from "../route";
import { useResource, type Resource } from "./resource";
import type { CausePage, Group, Page, Run, Summary } from "./types";

export function isGroup(summary: Summary): summary is Group {
  return "runs" in summary;
}

export function useRun(idOrName: string): Resource<Run> {
  return useResource<Run>(`v1/runs/${encodeURIComponent(idOrName)}`);
}

export function useGroup(idOrName: string): Resource<Group> {
  return useResource<Group>(`v1/groups/${encodeURIComponent(idOrName)}`);
}

/** It changes whenever a run, or any run of a group, moves on. */
function revision(of: Summary): string {
  const progress = isGroup(of) ? [of.frames, of.episodes, of.run_counts] : [of.seq, of.closed_at];
  return JSON.stringify([of.opened_at, progress]);
}

function partPath(of: Summary, part: string, params: Params): string {
  const plural = isGroup(of) ? "groups" : "runs";
  return withQuery(`v1/${plural}/${encodeURIComponent(of.id)}/${part}`, params);
}

/** Something under a run's or a group's path. It is fetched again only when that has moved on. */
export function usePart<T>(of: Summary, part: string | null, params: Params = {}): Resource<T> {
  return useResource<T>(part && partPath(of, part, params), { revision: revision(of) });
}

export function useCausesOf(of: Summary, params: Params): Resource<CausePage> {
  const path = withQuery("v1/causes", { ...params, [isGroup(of) ? "group" : "run"]: of.id });
  return useResource(path, { revision: revision(of) });
}

/** A page of a group's runs; nothing for null. */
export function useRunsOf(group: Group | null, params: Params): Resource<Page<"runs", Run>> {
  const path = group && withQuery("v1/runs", { ...params, group: group.id });
  return useResource(path, { revision: group ? revision(group) : undefined });
}

/** A run's group, if other runs are in it too. */
export function useWiderGroup(run: Run): Group | undefined {
  const path = `v1/groups/${encodeURIComponent(run.group)}`;
  const { data } = useResource<Group>(path, { revision: revision(run) });
  return data && data.runs > 1 ? data : undefined;
}
