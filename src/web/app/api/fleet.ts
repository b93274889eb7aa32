// Whether this daemon is a fleet's view, and if so its hosts.
import { Observable, useObservable } from "../observable";
import { getJson, locked } from "./client";
import { poll, POLL_MS } from "./polling";
import { useResource } from "./resource";
import type { DaemonSettings, Host, Page } from "./types";

export const isFleet = new Observable(false);

/** Asks until it has an answer, which may have to wait for a token. */
export function learnIfFleet(): void {
  const done = new AbortController();
  void poll(async () => {
    if (locked.value) return POLL_MS;
    const daemon = await getJson<DaemonSettings>("v1/daemon", done.signal).catch(() => null);
    if (daemon) {
      isFleet.set(daemon.fleet);
      done.abort();
    }
    return POLL_MS;
  }, done.signal);
}

export function useHostNames(): string[] {
  const path = useObservable(isFleet) ? "v1/hosts?limit=1000" : null;
  const page = useResource<Page<"hosts", Host>>(path, { everyMs: 10_000 });
  // A machine that was given a new store is listed twice.
  return [...new Set(page.data?.hosts.map(({ name }) => name))];
}
