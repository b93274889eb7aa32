// The daemons that ship to a fleet, as of their last heartbeats.
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { isBehind } from "../../api/health";
import { useResource } from "../../api/resource";
import type { Host, Page } from "../../api/types";
import { plural, seconds } from "../../format";
import { cursorIn, Paged } from "../../parts/Paged";
import { Table, type Column } from "../../parts/Table";
import { Age, Name } from "../../parts/text";
import { Unconfirmed } from "../../parts/unconfirmed";
import { runsLink, withQuery } from "../../route";
import { useTitle } from "../../shell/title";

const PAGE_SIZE = 100;

const STATES: Record<Host["state"], [look: string, meaning: string]> = {
  shipping: ["live", "Its heartbeats arrive"],
  silent: ["stale", "No heartbeat for a while: its runs may have moved on"],
};

function State({ host }: { host: Host }): JSX.Element {
  const [look, meaning] = STATES[host.state];
  if (useContext(Unconfirmed) || isBehind()) return <span class="liveness">unconfirmed</span>;
  return (
    <span class={`liveness ${look}`} title={meaning}>
      {host.state}
    </span>
  );
}

function name(host: Host): JSX.Element {
  return (
    <div class="stack">
      <a class="row-link" href={runsLink({ host: host.name })}>
        <Name text={host.name} />
      </a>
      {host.conflict && (
        <small>
          A store was refused under this name <Age at={host.conflict.at} />:{" "}
          <bdi>{host.conflict.message}</bdi>
        </small>
      )}
    </div>
  );
}

function clock({ clock_ahead_s }: Host): string {
  const whole = Math.round(clock_ahead_s);
  if (whole === 0) return "in step";
  return `${seconds(Math.abs(whole))} ${whole > 0 ? "ahead" : "behind"}`;
}

function lost({ lost: { runs, episodes, events } }: Host): string {
  const counts = Object.entries({ run: runs, episode: episodes, event: events });
  const some = counts.filter(([, many]) => many > 0).map(([noun, many]) => plural(many, noun));
  return some.join(", ") || "none";
}

const COLUMNS: Column<Host>[] = [
  { title: "Host", class: "wide", cell: name },
  { title: "State", cell: (host) => <State host={host} /> },
  { title: "Last heard", class: "number", cell: (host) => <Age at={host.heard_at} /> },
  {
    title: "Lag",
    class: "number",
    hint: "How far the fleet was behind it then",
    cell: (host) => seconds(Math.round(host.lag_s * 10) / 10),
  },
  { title: "Lost", class: "number", hint: "Removed there before it was shipped", cell: lost },
  { title: "Clock", class: "number minor", hint: "Against the database's", cell: clock },
  { title: "Version", class: "number muted minor", cell: (host) => host.version },
];

export function HostsView(): JSX.Element {
  const params = { limit: PAGE_SIZE, cursor: cursorIn("cursor") };
  const page = useResource<Page<"hosts", Host>>(withQuery("v1/hosts", params));
  useTitle("Hosts");
  return (
    <>
      <h1 class="unseen">Hosts</h1>
      <div class="card list">
        <Paged
          from={page}
          param="cursor"
          pageSize={PAGE_SIZE}
          rows={({ hosts }) => hosts}
          empty="No daemon has shipped here."
        >
          {(hosts) => <Table label="Hosts" columns={COLUMNS} rows={hosts} />}
        </Paged>
      </div>
    </>
  );
}
