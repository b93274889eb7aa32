import { Observable } from "../observable";
import { token } from "./token";

export { token };

const TIMEOUT_MS = 30_000;

/** The daemon has refused this tab's token, or its lack of one. */
export const locked = new Observable(false);

/** The daemon answered, with an error. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** It throws a Refusal for the daemon's own errors. What a proxy says in its place is no answer. */
export async function ask(
  path: string,
  key: string | null,
  signal?: AbortSignal,
): Promise<Response> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(path, {
    headers: key === null ? {} : { Authorization: `Bearer ${key}` },
    cache: "no-store",
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  const { ok, status } = response;
  if (ok) return response;
  const body = (await response.json().catch(() => null)) as {
    error?: Record<string, unknown>;
  } | null;
  const { code, message } = body?.error ?? {};
  const isGateways = status === 502 || status === 504;
  if (typeof code === "string" && typeof message === "string" && !isGateways) {
    throw new Refusal(status, code, message);
  }
  if (status < 500) throw new Refusal(status, "", `HTTP status ${status}`);
  throw new Error(`HTTP status ${status}`);
}

/** Paths are relative, as in "v1/runs". */
async function get(path: string, signal: AbortSignal): Promise<Response> {
  try {
    const response = await ask(path, token.value, signal);
    locked.set(false);
    return response;
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) locked.set(true);
    throw error;
  }
}

export async function getJson<T>(path: string, signal: AbortSignal): Promise<T> {
  return (await (await get(path, signal)).json()) as T;
}

export async function getBytes(path: string, signal: AbortSignal): Promise<ArrayBuffer> {
  return (await get(path, signal)).arrayBuffer();
}
