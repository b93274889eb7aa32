import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { setToken, token } from "../api/client";
import { useTitle } from "./title";

export function TokenPrompt(): JSX.Element {
  const [value, setValue] = useState("");
  const [keep, setKeep] = useState(false);
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  useTitle("Token needed");

  const submit = (event: Event): void => {
    event.preventDefault();
    setToken(value.trim(), keep);
  };
  return (
    <form class="card token-prompt" onSubmit={submit}>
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
      {token.value !== null && (
        <p class="refusal" role="alert">
          The daemon did not accept that token.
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
