// What a reader should know first, the most serious at the top. The cards below are the evidence.
import type { JSX } from "preact";
import type { OutcomeReport, Summary } from "../../api/types";
import { seconds } from "../../format";
import { Flag, StatusBadge } from "../../parts/status";
import { episodeLink } from "../../route";
import { Doubt, doubtfulFlags } from "./Doubts";
import { Findings } from "./Findings";
import { answerAndGrounds, Point } from "./Point";
import { placeWords } from "./words";

const HEADLINES = {
  UNKNOWN: "No frame has been judged, so nothing is known of its health.",
  OK: "Nothing was flagged.",
  DEGRADED: "No episode has failed, but some have warnings.",
  INVALID: "An episode failed, but the first that did is not kept any more.",
};

function Headline({ of }: { of: Summary }): JSX.Element | null {
  const status = of.worst_status;
  if (!of.first_failure) {
    if (status === "DEGRADED" && doubtfulFlags(of).length > 0) return null;
    return (
      <Point label={<StatusBadge status={status} />} status={status}>
        {HEADLINES[status]}
      </Point>
    );
  }
  const { run, world, episode, failure, problem } = of.first_failure;
  return (
    <Point
      label={<Flag name={failure.flag} failed />}
      status="INVALID"
      detail={`First failure, ${placeWords(of, of.first_failure)}, at ${seconds(failure.t_s)}`}
      link={[episodeLink(run, world, episode), "Open the episode"]}
    >
      {problem}
    </Point>
  );
}

function Reading({ label, summary }: { label: string; summary: string }): JSX.Element {
  const [answer, grounds] = answerAndGrounds(summary);
  return (
    <Point label={<span class="flag">{label}</span>} status="DEGRADED" detail={grounds}>
      {answer}
    </Point>
  );
}

export function Overview({ of, report }: { of: Summary; report?: OutcomeReport }): JSX.Element {
  const rise = [report?.trend.failed, report?.trend.flagged].find(
    (each) => each?.verdict === "rising",
  );
  return (
    <section class="card overview" aria-label="Overview">
      <Headline of={of} />
      {report?.verdict === "possible_exploit" && (
        <Reading label="OUTCOMES" summary={report.summary} />
      )}
      {rise && <Reading label="TREND" summary={rise.summary} />}
      {doubtfulFlags(of).map((flag) => (
        <Doubt key={flag} of={of} flag={flag} />
      ))}
      <Findings of={of} />
    </section>
  );
}
