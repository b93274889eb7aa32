import { useEffect, useRef, useState } from "preact/hooks";
import { getJson, Refusal, token } from "./client";

const POLL_MS = 2000;
/** A slow answer stretches the pause, so one panel takes at most a tenth of an HTTP thread. */
const PAUSE_PER_REQUEST_TIME = 9;
const LONGEST_PAUSE_MS = 30_000;

export interface Resource<T> {
  /** The latest answer. It outlasts an outage, and a change of path until the next one comes. */
  data?: T;
  refusal?: Refusal;
  /** `data` answers an earlier path. */
  outdated?: boolean;
}

interface Polling {
  everyMs?: number;
  /** When given, the daemon is asked again only once this has changed. */
  revision?: string;
}

/** Recent answers, so that going back draws a view at once and at its old scroll position. */
const recent = new Map<string, unknown>();
const MOST_RECENT = 24;
token.follow(() => recent.clear());

function keep(path: string, data: unknown): void {
  recent.delete(path);
  recent.set(path, data);
  for (const old of [...recent.keys()].slice(0, -MOST_RECENT)) recent.delete(old);
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

function untilVisible(): Promise<unknown> {
  return new Promise((resolve) => {
    if (document.hidden) document.addEventListener("visibilitychange", resolve, { once: true });
    else resolve(null);
  });
}

type Load<T> = (path: string, signal: AbortSignal) => Promise<T>;

function useLoaded<T>(path: string | null, load: Load<T>, polling: Polling): Resource<T> {
  const { everyMs = POLL_MS } = polling;
  const [answer, setAnswer] = useState<Resource<T> & { path?: string }>({});
  const revision = useRef(polling.revision);
  revision.current = polling.revision;

  useEffect(() => {
    if (path === null) return;
    const controller = new AbortController();
    const { signal } = controller;
    let answered: string | undefined;

    const refresh = async (): Promise<number> => {
      const wanted = revision.current;
      if (wanted !== undefined && wanted === answered) return everyMs / 4;
      const startMs = performance.now();
      try {
        const data = await load(path, signal);
        keep(path, data);
        setAnswer({ path, data });
        answered = wanted;
      } catch (error) {
        if (!(error instanceof Refusal)) return POLL_MS;
        recent.delete(path);
        setAnswer({ path, refusal: error });
        if (error.status < 500) answered = wanted;
      }
      const pauseMs = (performance.now() - startMs) * PAUSE_PER_REQUEST_TIME;
      return Math.max(everyMs, Math.min(pauseMs, LONGEST_PAUSE_MS));
    };

    void (async () => {
      while (!signal.aborted) {
        await sleep(await refresh());
        await untilVisible();
      }
    })();
    return () => controller.abort();
  }, [path, load, everyMs]);

  if (path === null) return {};
  if (answer.path === path) return answer;
  return recent.has(path) ? { data: recent.get(path) as T } : { data: answer.data, outdated: true };
}

/** Keeps the answer at `path` fresh, with one request at a time and none from a hidden tab. */
export function useResource<T>(path: string | null, polling: Polling = {}): Resource<T> {
  return useLoaded<T>(path, getJson, polling);
}

function getEach<T>(listed: string, signal: AbortSignal): Promise<T[]> {
  return Promise.all((JSON.parse(listed) as string[]).map((path) => getJson<T>(path, signal)));
}

/** The same for several paths, whose answers come together and in their order. */
export function useResources<T>(paths: string[], polling: Polling): Resource<T[]> {
  return useLoaded<T[]>(paths.length > 0 ? JSON.stringify(paths) : null, getEach, polling);
}
