import type { JSX } from "preact";
import type { Resource } from "../api/resource";
import { Loaded } from "./layout";
import { Missing } from "./Missing";

interface Props<T> {
  from: Resource<T>;
  children: (data: T) => JSX.Element;
}

/** Draws a whole view of a run or a group, or says that there is no such thing. */
export function Found<T>({ from, children }: Props<T>): JSX.Element {
  if (from.refusal?.status === 404) return <Missing message={from.refusal.message} />;
  return <Loaded from={from}>{children}</Loaded>;
}
