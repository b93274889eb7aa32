import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { backTo, go, runsLink } from "../route";

const SHORTCUTS = [
  ["/", "Search: this list, or else the runs"],
  ["j, k", "Next and previous row; Enter opens it"],
  ["u", "Up: from an episode to its run, its group and the list"],
  ["[, ]", "Previous and next episode of a world"],
  ["←, →, ↑, ↓", "Move in the grid of worlds; Enter opens one"],
  ["n", "In the grid, the next world with the worst status"],
  ["?", "This list"],
] as const;

function moveRow(step: number): void {
  const links = [...document.querySelectorAll<HTMLElement>("a.row-link")];
  const row = document.activeElement?.closest("tr");
  const index = links.findIndex((link) => link.closest("tr") === row);
  links[index < 0 ? 0 : index + step]?.focus();
}

function controlFor(key: string): HTMLElement | null {
  return document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
}

/** A control offers itself to a key with `aria-keyshortcuts`. */
function pressShortcut(key: string): boolean {
  if (key === "j" || key === "k") {
    moveRow(key === "j" ? 1 : -1);
    return true;
  }
  const control = controlFor(key);
  if (key === "/" && !control) {
    go(backTo(runsLink()));
    // Preact has queued its drawing first.
    queueMicrotask(() => controlFor(key)?.focus());
    return true;
  }
  if (control instanceof HTMLInputElement) control.focus();
  else control?.click();
  return control !== null;
}

function onKey(event: KeyboardEvent): void {
  // AltGr, which many layouts need for the brackets, reads as Ctrl and Alt together.
  const chord = event.metaKey || event.ctrlKey !== event.altKey;
  const typing = event.target instanceof Element && event.target.closest("input, select, dialog");
  if (!chord && !typing && pressShortcut(event.key)) event.preventDefault();
}

export function Shortcuts(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <>
      <button class="quiet" aria-keyshortcuts="?" onClick={() => dialog.current?.showModal()}>
        Keys
      </button>
      <dialog ref={dialog} class="card" aria-labelledby="shortcuts-title">
        <form method="dialog" class="card-head">
          <h2 id="shortcuts-title">Keyboard</h2>
          <button>Close</button>
        </form>
        <dl class="shortcuts">
          {SHORTCUTS.map(([keys, meaning]) => (
            <div key={keys}>
              <dt>
                {keys.split(", ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{meaning}</dd>
            </div>
          ))}
        </dl>
      </dialog>
    </>
  );
}
