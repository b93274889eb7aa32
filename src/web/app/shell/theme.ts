import { Observable } from "../observable";
import { recall, remember } from "./storage";

type Theme = "light" | "dark";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (prefersDark.matches ? "dark" : "light");

function chosenTheme(): Theme {
  const stored = recall("localStorage", "theme");
  return stored === "light" || stored === "dark" ? stored : systemTheme();
}

export const theme = new Observable(chosenTheme());
theme.follow((value) => (document.documentElement.dataset.theme = value));
prefersDark.addEventListener("change", () => theme.set(chosenTheme()));

/** Switching back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const other = theme.value === "dark" ? "light" : "dark";
  remember("localStorage", "theme", other === systemTheme() ? null : other);
  theme.set(other);
}

/** A colour from styles/theme.css, for drawing on a canvas. */
export function themeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
