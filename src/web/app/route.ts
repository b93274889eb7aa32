// Views and their filters live after the '#', so the page works under any proxy prefix.
import { Observable } from "./observable";

export type Params = Record<string, string | number | string[] | null | undefined>;

export interface Route {
  path: string;
  query: URLSearchParams;
}

function readRoute(): Route {
  const [, path = "", query = ""] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path: path.replace(/\/$/, "") || "/runs", query: new URLSearchParams(query) };
}

export const route = new Observable(readRoute());
addEventListener("hashchange", () => route.set(readRoute()));

const queryByPath = new Map<string, URLSearchParams>();
route.follow(({ path, query }) => queryByPath.set(path, query));

/** A link without parameters, given those that its view had when it was left. */
export function backTo(link: string): string {
  return withQuery(link, {}, queryByPath.get(link.slice(1)));
}

/** Follows a link at once, so that the next key press is the new view's. */
export function go(link: string): void {
  location.hash = link;
  route.set(readRoute());
}

/** `path` with `params` laid over `base`. An empty value removes its key. */
export function withQuery(path: string, params: Params, base?: URLSearchParams): string {
  const query = new URLSearchParams(base);
  for (const [key, value] of Object.entries(params)) {
    query.delete(key);
    for (const item of [value ?? []].flat()) if (item !== "") query.append(key, String(item));
  }
  const text = query.toString();
  return text ? `${path}?${text}` : path;
}

/** A link to this view with some of its parameters changed. */
export function hereWith(params: Params): string {
  return `#${withQuery(route.value.path, params, route.value.query)}`;
}

/** Changes this view's parameters without adding a history entry for each keystroke. */
export function setParams(params: Params): void {
  history.replaceState(history.state, "", hereWith(params));
  route.set(readRoute());
}

export function runsLink(filters: Params = {}): string {
  return `#${withQuery("/runs", filters)}`;
}

/** The list of runs as it was left, narrowed by one more KEY:VALUE. */
export function runsWithTagLink(tag: string): string {
  const query = queryByPath.get("/runs");
  const tags = new Set([...(query?.getAll("tag") ?? []), tag]);
  return `#${withQuery("/runs", { tag: [...tags], cursor: null }, query)}`;
}

export function causesLink(params: Params = {}): string {
  return `#${withQuery("/causes", params)}`;
}

export const HOSTS_LINK = "#/hosts";

export function compareLink(params: Params): string {
  return `#${withQuery("/compare", params)}`;
}

/** A page of the manual, such as a flag's or a finding's, and perhaps one of its headings. */
export function helpLink(topic: string, anchor?: string): string {
  return `#${withQuery(`/help/${encodeURIComponent(topic)}`, { at: anchor })}`;
}

export function runLink(run: string): string {
  return `#/runs/${encodeURIComponent(run)}`;
}

export function groupLink(group: string): string {
  return `#/groups/${encodeURIComponent(group)}`;
}

/** Without `episode`, the link follows whichever episode the world is in. */
export function episodeLink(run: string, world: number, episode?: number): string {
  const latest = `${runLink(run)}/worlds/${world}`;
  return episode === undefined ? latest : `${latest}/episodes/${episode}`;
}

/** Leads on to the world's latest episode that had this status. */
export function latestEpisodeLink(run: string, world: number, status: string): string {
  return `${episodeLink(run, world)}/latest/${status}`;
}
