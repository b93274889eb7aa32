import { withQuery, type Params } from "../route";
import { useResource, type Resource } from "./resource";
import type { Run } from "./types";

export function useRun(idOrName: string): Resource<Run> {
  return useResource<Run>(`v1/runs/${encodeURIComponent(idOrName)}`);
}

/** Something under a run's path. It is fetched again only when the run has moved on. */
export function useRunPart<T>(run: Run, part: string | null, params: Params = {}): Resource<T> {
  const path = part && withQuery(`v1/runs/${encodeURIComponent(run.id)}/${part}`, params);
  return useResource<T>(path, { revision: `${run.opened_at} ${run.seq} ${run.closed_at ?? ""}` });
}
