// The token that this tab sends, and where it is kept.
import { Observable } from "../observable";
import { recall, remember } from "../shell/storage";

/** It changes at each "Forget token", in any tab. A tab's own token lasts only until then. */
function era(): string {
  return recall("localStorage", "era") ?? "";
}

function stored(): string | null {
  if (recall("sessionStorage", "era") !== era()) remember("sessionStorage", "token", null);
  return recall("sessionStorage", "token") ?? recall("localStorage", "token");
}

export const token = new Observable(stored());
addEventListener("storage", () => token.set(stored()));

export function keepToken(value: string, beyondThisTab: boolean): void {
  remember("sessionStorage", "era", era());
  remember("sessionStorage", "token", value);
  remember("localStorage", "token", beyondThisTab ? value : null);
  token.set(value);
}

export function forgetToken(): void {
  remember("localStorage", "token", null);
  remember("localStorage", "era", String(Date.now()));
  remember("sessionStorage", "token", null);
  token.set(null);
}
