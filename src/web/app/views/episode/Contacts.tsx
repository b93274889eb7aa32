import type { JSX } from "preact";
import type { Resource } from "../../api/resource";
import type { Contact, Failure, Incident } from "../../api/types";
import { ABSENT, count, force, length, plural, seconds, speed, vector } from "../../format";
import { Card, Empty, Loaded } from "../../parts/layout";
import { StatusShape } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Pair } from "../../parts/text";

function isOfPair({ a, b }: Contact, failure: Failure): boolean {
  return (a === failure.a && b === failure.b) || (a === failure.b && b === failure.a);
}

function depth({ dist_m, depth_m }: Contact): string {
  if (dist_m === null) return "not finite";
  return dist_m > 0 ? `${length(dist_m)} apart` : length(depth_m);
}

function columns(failure: Failure): Column<Contact>[] {
  const pair = (contact: Contact): JSX.Element => (
    <span class="line">
      <Pair of={contact} />
      {isOfPair(contact, failure) && (
        <small class="culprit">
          <StatusShape status="INVALID" /> failing pair
        </small>
      )}
    </span>
  );
  return [
    { title: "Pair", class: "wide", cell: pair },
    { title: "Depth", class: "number", cell: depth },
    {
      title: "State",
      hint: "An inactive contact is detected, but the solver gives it no force",
      cell: ({ active }) => (active === null ? ABSENT : active ? "active" : "inactive"),
    },
    { title: "Force", class: "number", cell: (contact) => force(contact.force_n) },
    { title: "Closing at", class: "number", cell: (contact) => speed(contact.closing_m_s) },
    { title: "Thickness", class: "number", cell: (contact) => length(contact.thickness_m) },
    { title: "Normal", class: "number muted minor", cell: (contact) => vector(contact.normal) },
    { title: "Position, m", class: "number muted minor", cell: (contact) => vector(contact.pos_m) },
  ];
}

function summary({ contacts, contact_count, t_s }: Incident): string {
  const part = contacts.length < contact_count ? `the ${count(contacts.length)} deepest of ` : "";
  return `${part}${plural(contact_count, "contact")} at ${seconds(t_s)}`;
}

interface Props {
  incident: Resource<Incident>;
  failure: Failure;
}

export function Contacts({ incident, failure }: Props): JSX.Element {
  return (
    <Card title="The failing frame" note={incident.data && summary(incident.data)}>
      <Loaded from={incident}>
        {({ contacts }) =>
          contacts.length === 0 ? (
            <Empty>The engine reported no contacts in this frame.</Empty>
          ) : (
            <Table label="Contacts" columns={columns(failure)} rows={contacts} />
          )
        }
      </Loaded>
    </Card>
  );
}
