// A browser may forbid storage altogether. The page then works, and forgets on reload.
type Place = "localStorage" | "sessionStorage";

export function recall(place: Place, key: string): string | null {
  try {
    return window[place].getItem(`simhealth.${key}`);
  } catch {
    return null;
  }
}

export function remember(place: Place, key: string, value: string | null): void {
  try {
    if (value === null) window[place].removeItem(`simhealth.${key}`);
    else window[place].setItem(`simhealth.${key}`, value);
  } catch {
    return;
  }
}
