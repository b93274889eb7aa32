import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

const OUTCOME_SHOWN_MS = 2000;

/** A browser would break a line inside "--world" or an id, after a hyphen. */
function keptWhole(word: string): JSX.Element | string {
  return /^[\w-]{1,30}$/.test(word) && word.includes("-") ? <span>{word}</span> : word;
}

/** A command or snippet with a button that copies it. `label` says what it is. */
export function Copyable({ text, label }: { text: string; label: string }): JSX.Element {
  const code = useRef<HTMLElement>(null);
  const [outcome, setOutcome] = useState<string | null>(null);
  useEffect(() => {
    if (outcome === null) return;
    const timer = setTimeout(() => setOutcome(null), OUTCOME_SHOWN_MS);
    return () => clearTimeout(timer);
  }, [outcome]);

  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      // Plain HTTP from another host has no clipboard API, but may copy a selection.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      // eslint-disable-next-line @typescript-eslint/no-deprecated
      setOutcome(document.execCommand("copy") ? "Copied" : "Selected");
    }
  };
  return (
    <div class="copyable" role="group" aria-label={label}>
      <pre>
        <code ref={code}>{text.split(/(\s+)/).map(keptWhole)}</code>
      </pre>
      <button aria-live="polite" onClick={() => void copy()}>
        {outcome ?? "Copy"}
      </button>
    </div>
  );
}
