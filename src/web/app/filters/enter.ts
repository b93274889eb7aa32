import { useLayoutEffect, useState } from "preact/hooks";
import type { Resource } from "../api/resource";

/**
 * What Enter does in a search box: one press moves to the list's first row, and two open it. They
 * wait for the list that answers the text, however slowly it comes.
 */
export function useEnterFirstRow(list: Resource<unknown>): () => void {
  const [presses, setPresses] = useState(0);
  const isReady = !list.outdated;
  useLayoutEffect(() => {
    if (presses === 0 || !isReady) return;
    setPresses(0);
    const first = document.querySelector<HTMLElement>("a.row-link");
    if (presses > 1) first?.click();
    else first?.focus();
  }, [presses, isReady]);
  return () => setPresses((before) => before + 1);
}
