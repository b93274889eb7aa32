import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { connection, setToken, token } from "../api/client";
import { useObservable } from "../observable";
import { Missing } from "../parts/Missing";
import { compareLink, route, runsLink } from "../route";
import { CompareView } from "../views/compare/CompareView";
import { EpisodeView } from "../views/episode/EpisodeView";
import { GroupView } from "../views/group/GroupView";
import { RunView } from "../views/run/RunView";
import { RunsView } from "../views/runs/RunsView";
import { Shortcuts } from "./Shortcuts";
import { theme, toggleTheme } from "./theme";
import { TokenPrompt } from "./TokenPrompt";

const GROUP_PATH = /^\/groups\/([^/]+)$/;
const RUN_PATH = /^\/runs\/([^/]+)(?:\/worlds\/(\d+)(?:\/episodes\/(\d+))?)?$/;

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function view(path: string): JSX.Element {
  if (path === "/runs" || path === "/groups") return <RunsView />;
  if (path === "/compare") return <CompareView />;
  const [, group] = GROUP_PATH.exec(path) ?? [];
  if (group !== undefined) return <GroupView key={group} idOrName={decoded(group)} />;
  const [, run, world, episode] = RUN_PATH.exec(path) ?? [];
  if (run === undefined) return <Missing message="The dashboard has no such page." />;
  if (world === undefined) return <RunView key={run} idOrName={decoded(run)} />;
  return (
    <EpisodeView
      key={`${run} ${world}`}
      idOrName={decoded(run)}
      world={Number(world)}
      episode={episode === undefined ? undefined : Number(episode)}
    />
  );
}

const scrollByPath = new Map<string, number>();
history.scrollRestoration = "manual";
addEventListener("scroll", () => scrollByPath.set(route.value.path, scrollY), { passive: true });

function Header({ path }: { path: string }): JSX.Element {
  const dark = useObservable(theme) === "dark";
  const signedIn = useObservable(token) !== null;
  const current = (...prefixes: string[]): "page" | undefined =>
    prefixes.some((prefix) => path.startsWith(prefix)) ? "page" : undefined;
  return (
    <header class="top">
      <span class="brand">
        <img src="icon.svg" alt="" width="20" height="20" />
        <span>simhealth</span>
      </span>
      <nav aria-label="Views">
        <a href={runsLink()} aria-current={current("/runs", "/groups")}>
          Runs
        </a>
        <a href={compareLink({})} aria-current={current("/compare")}>
          Compare
        </a>
      </nav>
      {signedIn && (
        <button class="quiet" onClick={() => setToken(null)}>
          Forget token
        </button>
      )}
      <Shortcuts />
      <button class="quiet" onClick={toggleTheme} aria-label={dark ? "Light theme" : "Dark theme"}>
        {dark ? "Light" : "Dark"}
      </button>
    </header>
  );
}

export function App(): JSX.Element {
  const { path } = useObservable(route);
  const state = useObservable(connection);
  const currentToken = useObservable(token);
  const main = useRef<HTMLElement>(null);

  useLayoutEffect(() => {
    scrollTo(0, scrollByPath.get(path) ?? 0);
    // The link that was followed is gone, so the keyboard starts again at the new view.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [path]);

  return (
    <>
      <Header path={path} />
      <div class="outage" role="status">
        {state === "down" && (
          <p>
            <b>The daemon is not answering.</b> What you see is the last that it said. Trying again…
          </p>
        )}
      </div>
      <main ref={main} key={currentToken} tabIndex={-1} class={state}>
        {state === "locked" ? <TokenPrompt /> : view(path)}
      </main>
    </>
  );
}
