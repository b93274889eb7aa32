import { useEffect, useRef, useState } from "preact/hooks";
import { getJson, Refusal } from "./client";
import { trouble } from "./health";
import { PATIENCE_MS, poll, POLL_MS } from "./polling";
import { token } from "./token";

/** A slow answer stretches the pause, so one panel takes at most a tenth of an HTTP thread. */
const PAUSE_PER_REQUEST_TIME = 9;
const LONGEST_PAUSE_MS = 30_000;
/** Data that is old already, as after Back or in a tab that was hidden, gets only this long. */
const GRACE_MS = 400;

export interface Resource<T> {
  /** The latest answer. It outlasts an outage, and a change of path until the next one comes. */
  data?: T;
  refusal?: Refusal;
  /** What `data` answers. */
  path?: string;
  /** That is an earlier path. */
  outdated?: boolean;
  /** A newer answer is overdue, or did not come. */
  unconfirmed?: boolean;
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

let troubleChanges = 0;
trouble.follow(() => troubleChanges++);

/** A daemon that is busy or shutting down says nothing about the thing that was asked for. */
function isVerdict(error: unknown): error is Refusal {
  return error instanceof Refusal && error.status !== 503;
}

/** Keeps the answer at `path` fresh, with one request at a time and none from a hidden tab. */
export function useResource<T>(path: string | null, polling: Polling = {}): Resource<T> {
  const { everyMs = POLL_MS } = polling;
  const [answer, setAnswer] = useState<Resource<T>>({});
  const [overduePath, setOverduePath] = useState<string | null>(null);
  const shown = useRef(answer);
  const revision = useRef(polling.revision);
  revision.current = polling.revision;

  useEffect(() => {
    if (path === null) return;
    const controller = new AbortController();
    const { signal } = controller;
    let answered: string | undefined;
    let freshUntilMs = recent.has(path) ? 0 : Infinity;
    let timer: number | undefined;

    const pauseFor = (ms: number): number => {
      freshUntilMs = Date.now() + ms + PATIENCE_MS;
      setOverduePath(null);
      return ms;
    };
    const refresh = async (): Promise<number> => {
      const wanted = revision.current;
      if (wanted !== undefined && wanted === answered) return pauseFor(everyMs / 4);
      const [startMs, changesBefore] = [Date.now(), troubleChanges];
      timer = setTimeout(
        () => setOverduePath(path),
        startMs < freshUntilMs ? PATIENCE_MS : GRACE_MS,
      );
      try {
        const data = await getJson<T>(path, signal);
        keep(path, data);
        setAnswer({ path, data });
        answered = wanted;
      } catch (error) {
        if (signal.aborted) return 0;
        if (!isVerdict(error)) {
          setOverduePath(path);
          return POLL_MS;
        }
        recent.delete(path);
        setAnswer({ path, refusal: error });
        if (error.status < 500) answered = wanted;
      } finally {
        clearTimeout(timer);
      }
      // An outage says nothing of how dear the request is.
      const tookMs = changesBefore === troubleChanges ? Date.now() - startMs : 0;
      return pauseFor(
        Math.max(everyMs, Math.min(tookMs * PAUSE_PER_REQUEST_TIME, LONGEST_PAUSE_MS)),
      );
    };

    void poll(refresh, signal);
    return () => {
      controller.abort();
      setOverduePath(null);
    };
  }, [path, everyMs]);

  if (path === null) return {};
  const unconfirmed = overduePath === path;
  if (answer.path === path) shown.current = answer;
  else if (recent.has(path)) shown.current = { path, data: recent.get(path) as T };
  else return { path: shown.current.path, data: shown.current.data, outdated: true, unconfirmed };
  return { ...shown.current, unconfirmed };
}
