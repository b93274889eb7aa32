// The daemon's own health. /healthz waits for no query, so its silence is the daemon's.
import { Observable } from "../observable";
import { ask, Refusal } from "./client";
import { PATIENCE_MS, poll, POLL_MS } from "./polling";

export type Trouble = "silent" | "failing" | "damaged";

export const trouble = new Observable<Trouble | null>(null);
/** The daemon's words for its trouble. */
export const troubleCause = new Observable("");

/** While it is silent or cannot commit, simulators may have moved on from what it last said. */
export function isBehind(state = trouble.value): boolean {
  return state === "silent" || state === "failing";
}

async function examine(): Promise<[Trouble | null, string]> {
  try {
    const response = await ask("healthz", null);
    const { damage } = (await response.json()) as { damage?: { cause: string }[] };
    return damage?.[0] ? ["damaged", damage[0].cause] : [null, ""];
  } catch (error) {
    if (!(error instanceof Refusal)) return ["silent", ""];
    if (error.code === "store_failing") return ["failing", error.message];
    // A proxy may keep this one route to itself.
    return [error.status < 500 ? null : "silent", ""];
  }
}

export function watchHealth(): void {
  void poll(async () => {
    const timer = setTimeout(() => trouble.set("silent"), PATIENCE_MS);
    const [found, cause] = await examine();
    clearTimeout(timer);
    troubleCause.set(cause);
    trouble.set(found);
    return POLL_MS;
  });
}
