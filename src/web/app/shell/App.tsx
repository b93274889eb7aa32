import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { locked } from "../api/client";
import { isFleet } from "../api/fleet";
import { isBehind, trouble } from "../api/health";
import { forgetToken, token } from "../api/token";
import { useObservable } from "../observable";
import { Missing } from "../parts/Missing";
import { causesLink, compareLink, helpLink, HOSTS_LINK, route, runsLink } from "../route";
import { CausesView } from "../views/causes/CausesView";
import { CompareView } from "../views/compare/CompareView";
import { EpisodeView } from "../views/episode/EpisodeView";
import { GroupView } from "../views/group/GroupView";
import { HostsView } from "../views/hosts/HostsView";
import { ManualView } from "../views/manual/ManualView";
import { LatestEpisode } from "../views/run/LatestEpisode";
import { RunView } from "../views/run/RunView";
import { RunsView } from "../views/runs/RunsView";
import { Shortcuts } from "./Shortcuts";
import { theme, toggleTheme } from "./theme";
import { TokenPrompt } from "./TokenPrompt";
import { TroubleBanner } from "./TroubleBanner";

const HELP_PATH = /^\/help(?:\/([^/]+))?$/;
const GROUP_PATH = /^\/groups\/([^/]+)$/;
const RUN_PATH = /^\/runs\/([^/]+)(?:\/worlds\/(\d+)(?:\/episodes\/(\d+)|\/latest\/(\w+))?)?$/;

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function view(path: string): JSX.Element {
  if (path === "/runs" || path === "/groups") return <RunsView />;
  if (path === "/causes") return <CausesView />;
  if (path === "/compare") return <CompareView />;
  if (path === "/hosts") return <HostsView />;
  const [, group] = GROUP_PATH.exec(path) ?? [];
  if (group !== undefined) return <GroupView key={group} idOrName={decoded(group)} />;
  const [, run, world, episode, status] = RUN_PATH.exec(path) ?? [];
  if (run === undefined) return <Missing message="The dashboard has no such page." />;
  if (world === undefined) return <RunView key={run} idOrName={decoded(run)} />;
  if (status !== undefined) {
    return (
      <LatestEpisode key={path} idOrName={decoded(run)} world={Number(world)} status={status} />
    );
  }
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
  const hasHosts = useObservable(isFleet);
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
        <a href={causesLink()} aria-current={current("/causes")}>
          Causes
        </a>
        <a href={compareLink({})} aria-current={current("/compare")}>
          Compare
        </a>
        {hasHosts && (
          <a href={HOSTS_LINK} aria-current={current("/hosts")}>
            Hosts
          </a>
        )}
        <a href={helpLink("manual")} aria-current={current("/help")}>
          Manual
        </a>
      </nav>
      {signedIn && (
        <button class="quiet" onClick={forgetToken}>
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
  const isLocked = useObservable(locked);
  const behind = isBehind(useObservable(trouble));
  const currentToken = useObservable(token);
  const main = useRef<HTMLElement>(null);
  // The manual holds no data, so it needs no token and never gets old.
  const help = HELP_PATH.exec(path);

  useLayoutEffect(() => {
    scrollTo(0, scrollByPath.get(path) ?? 0);
    // The link that was followed is gone, so the keyboard starts again at the new view.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [path]);

  return (
    <>
      <Header path={path} />
      <TroubleBanner />
      <main
        ref={main}
        key={currentToken}
        tabIndex={-1}
        class={behind && !isLocked && !help ? "behind" : ""}
      >
        {help && <ManualView key={path} topic={decoded(help[1] ?? "manual")} />}
        {!help && (isLocked ? <TokenPrompt /> : view(path))}
      </main>
    </>
  );
}
