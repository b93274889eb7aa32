export const POLL_MS = 2000;
/** An answer that takes longer than this is overdue, and what it would replace is in doubt. */
export const PATIENCE_MS = 3000;

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

function untilVisible(): Promise<unknown> {
  return new Promise((resolve) => {
    if (document.hidden) document.addEventListener("visibilitychange", resolve, { once: true });
    else resolve(null);
  });
}

/** Runs `step` again after each pause that it returns, but never in a hidden tab. */
export async function poll(step: () => Promise<number>, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted) {
    await sleep(await step());
    await untilVisible();
  }
}
