import { Observable } from "../observable";
import { recall, remember } from "../shell/storage";

const TIMEOUT_MS = 30_000;

/** "down" is no answer from the daemon, and "locked" is its asking for a token. */
export const connection = new Observable<"up" | "down" | "locked">("up");
export const token = new Observable(
  recall("sessionStorage", "token") ?? recall("localStorage", "token"),
);

/** The daemon answered, with an error. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function setToken(value: string | null, beyondThisTab = false): void {
  remember("sessionStorage", "token", value);
  remember("localStorage", "token", beyondThisTab ? value : null);
  token.set(value);
  connection.set("up");
}

type Read = "json" | "arrayBuffer";

async function exchange(path: string, signal: AbortSignal, read: Read): Promise<[number, unknown]> {
  const response = await fetch(path, {
    headers: token.value === null ? {} : { Authorization: `Bearer ${token.value}` },
    cache: "no-store",
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  });
  // A proxy's error page fails to parse, and so counts as no answer.
  return [response.status, await response[response.ok ? read : "json"]()];
}

/** Paths are relative, as in "v1/runs". Every outcome updates `connection`. */
async function get<T>(path: string, signal: AbortSignal, read: Read): Promise<T> {
  const [status, body] = await exchange(path, signal, read).catch((error: unknown) => {
    if (!signal.aborted) connection.set("down");
    throw error;
  });
  connection.set(status === 401 ? "locked" : "up");
  if (status === 200) return body as T;
  const { error } = body as { error?: { message?: string } };
  throw new Refusal(status, error?.message ?? `HTTP status ${status}`);
}

export function getJson<T>(path: string, signal: AbortSignal): Promise<T> {
  return get<T>(path, signal, "json");
}

export function getBytes(path: string, signal: AbortSignal): Promise<ArrayBuffer> {
  return get<ArrayBuffer>(path, signal, "arrayBuffer");
}
