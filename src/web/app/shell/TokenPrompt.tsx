import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, locked, Refusal } from "../api/client";
import { useResource } from "../api/resource";
import { keepToken, token } from "../api/token";
import { useTitle } from "./title";

const ANY_GUARDED_PATH = "v1/daemon";

/** Why the token cannot be used, or null if it can. */
async function objection(candidate: string): Promise<string | null> {
  try {
    await ask(ANY_GUARDED_PATH, candidate);
    return null;
  } catch (error) {
    if (!(error instanceof Refusal)) return "The daemon did not answer. Try again.";
    return error.status === 401 ? "The daemon did not accept that token." : error.message;
  }
}

export function TokenPrompt(): JSX.Element {
  const [value, setValue] = useState("");
  const [keep, setKeep] = useState(false);
  const [alert, setAlert] = useState(
    token.value === null ? null : "The daemon no longer accepts the token that this page had.",
  );
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  useTitle("Token needed");

  // If the daemon comes to accept what this tab has, the answer unlocks the page.
  useResource(ANY_GUARDED_PATH);

  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const candidate = value.trim();
    const refused = await objection(candidate);
    setAlert(refused);
    if (refused !== null) return;
    keepToken(candidate, keep);
    locked.set(false);
  };
  return (
    <form class="card token-prompt" onSubmit={(event) => void submit(event)}>
      <h1>This daemon needs a token</h1>
      <p class="muted">
        Any token from the file given to <code>simhealthd --tokens</code> will do. The dashboard
        only reads.
      </p>
      <label class="field">
        Token
        <input
          ref={field}
          type="password"
          autocomplete="off"
          required
          pattern="\s*[!-~]+\s*"
          title="The token alone, without “read” or “write”"
          value={value}
          onInput={(event) => setValue(event.currentTarget.value)}
        />
      </label>
      {alert !== null && (
        <p class="refusal" role="alert">
          {alert}
        </p>
      )}
      <label class="check">
        <input type="checkbox" checked={keep} onChange={() => setKeep(!keep)} />
        Remember it in this browser
      </label>
      <button class="primary">Continue</button>
    </form>
  );
}
