// What is known of the chosen operation and its job, and what a planner can do with them.

import { call } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { deadline, fromApi, length, moment, period } from "../lib/time.js";
import { Button, bad, Facts, good, html } from "../lib/widgets.js";
import { count, joined, likely, needsText } from "../lib/words.js";
import { useState } from "../vendor/hooks.js";
import { cancelJob, editJob, holdJob, pin, quantityOf, reopenJob, resumeJob, unpin } from "./jobs.js";
import { Remedies } from "./remedies.js";
import { mayPlan } from "./scenarios.js";

/** What the end of running work rests on. */
const BASES = {
  standard: "the standard time",
  learned: "earlier runs",
  reported: "the booked count",
  counted: "the camera's count",
  overrun: "a guess, as it has run over",
};

const seconds = (duration) => Number.parseFloat(duration);
const lines = (texts) => texts.length > 0 && texts.map((text) => html`<div>${text}</div>`);

/** What a bar itself says, which is all that is known of one in an earlier plan. */
export function BarFacts({ bar, waiting = "waiting", more = [] }) {
  const isAsPlanned = bar.forecast?.[0] === bar.start && bar.forecast[1] === bar.end;
  const batch = bar.row?.isBatch
    ? bar.row.bars.filter((b) => b !== bar && b.start === bar.start && b.end === bar.end)
    : [];
  const pairs = [
    ["State", bar.state || joined([waiting, bar.pinned && "pinned"], ", ")],
    ["Resource", joined([bar.resource, bar.operator], " with ")],
    ["Needs", needsText(bar.needs?.map(([resource, amount]) => ({ resource, amount })))],
    ["Handed over", lines((bar.handovers ?? []).map(([time, operator]) => `to ${operator}, ${moment(time)}`))],
    ["In a batch with", batch.map((other) => other.job).join(", ")],
    ["Setup from", moment(bar.setup)],
    [bar.isOver ? "Ran" : "Planned", period(bar.start, bar.end)],
    ["Expected", bar.forecast && !isAsPlanned && period(bar.forecast[0], bar.forecast[1])],
    ["80% ends", bar.range && period(bar.range[0], bar.range[1])],
    ["Note", !bar.isOver && bar.note],
  ];
  return html`<h2>${bar.job} · ${bar.operation}</h2><${Facts} pairs=${[...pairs, ...more]} />`;
}

/** The facts of an operation that only its job and its placement have. */
function stepFacts(job, bar, placement = {}) {
  const step = job.operations?.find(({ operationId }) => operationId === bar.operation);
  if (!step) return [];
  const { lotOf, transfer, maxLag, attentionPercent, attendsSetup, progress = {} } = step;
  const lots = job.operations.filter((other) => lotOf && other.lotOf === lotOf);
  const [quantity, good] = [step.exactQuantity ?? step.quantity, progress.exactGood ?? progress.goodQuantity ?? 0];
  const seen = Number(progress.countedQuantity) > good && `${progress.countedQuantity} by the camera`;
  const { learnedDuration, standardDuration } = placement;
  const basis = progress.outlook?.basis;
  return [
    ["End rests on", basis && (BASES[basis] ?? "the camera")],
    [
      "Takes",
      learnedDuration &&
        `${length(seconds(learnedDuration))} by pace and history; the standard is ${length(seconds(standardDuration))}`,
    ],
    ["Pieces", quantity && joined([progress.state || good ? `${good} of ${quantity} booked` : quantity, seen], ", ")],
    ["Lot", lotOf && `${lots.indexOf(step) + 1} of ${lots.length}`],
    ["Passes on", transfer && `${count(transfer, "piece")} at a time`],
    ["Attention", attendsSetup ? "for the setup only" : attentionPercent < 100 && `${attentionPercent}%`],
    ["Not before", moment(fromApi(step.notBeforeTime))],
    ["Longest wait", maxLag && length(seconds(maxLag))],
  ];
}

function jobFacts({ job, chance, end, chart, gantt }, id) {
  const { onTime, promiseKept, p80Time } = chance;
  const withChance = (time, chance) => time && joined([deadline(fromApi(time)), chance >= 0 && likely(chance)], ", ");
  const link = (other) => {
    const last = chart.bars.findLast((bar) => bar.job === other);
    return last
      ? html`<${Button} class="link" action=${() => gantt.select(last)}>${other}<//>`
      : html`<span>${other}</span>`;
  };
  const links = (names) => names.length > 0 && html`<div class="row">${[...new Set(names)].map(link)}</div>`;
  return [
    ["Makes", job.part && joined([quantityOf(job), job.part], " × ")],
    ["Due", withChance(job.dueTime, onTime)],
    ["Promised", job.promised && withChance(job.promiseTime, promiseKept)],
    ["Ends", moment(end)],
    ["80% by", fromApi(p80Time) !== end && moment(fromApi(p80Time))],
    ["Weight", job.weight !== 1 && job.weight?.toString()],
    ["Reason", job.reason],
    ["Waits for", links(chart.assemblies.filter(([whole]) => whole === id).map(([, part]) => part))],
    ["Goes into", links(chart.assemblies.filter(([, part]) => part === id).map(([whole]) => whole))],
  ];
}

export function JobDetails({ gantt, chart, bar }) {
  const name = `jobs/${bar.job}`;
  const job = useLoad(() => call("GetJob", { name }), chart) ?? {};
  const why = useLoad(() => call("ExplainJob", { name }), chart) ?? {};
  const plan = useLoad(() => call("GetPlan", { jobs: [bar.job] }), chart) ?? {};
  const chances = useLoad(() => call("ListChances", { jobs: [bar.job] }).catch(() => ({})), chart);
  const chance = chances?.entries?.[0]?.chance ?? {};
  const [wantsHelp, setWantsHelp] = useState(false);
  const [due, end] = [fromApi(why.dueTime), fromApi(why.forecastTime)];
  const [isOpen, isHeld] = [job.state === "STATE_OPEN", job.state === "STATE_HELD"];
  const promise = job.promised ? fromApi(job.promiseTime) : undefined;
  const needed = Math.min(due ?? Infinity, promise ?? Infinity);
  const needsHelp = isOpen && end && (end > needed || chance.atRisk);
  const placement = plan.placements?.find(({ operation }) => operation === bar.operation);
  const button = (label, action) => html`<${Button} key=${label} action=${action}>${label}<//>`;
  const verdict = () => {
    if (end > Number(promise))
      return bad(
        `${length(end - needed)} past its ${needed === promise ? "promise" : "due time, and past its promise"}`,
      );
    if (why.late) return bad(`Late by ${length(end - due)}`);
    return chance.atRisk
      ? html`<span class="risk">? At risk, ${length(needed - end)} to spare</span>`
      : good(`On time, ${length(needed - end)} to spare`);
  };
  const changes = [
    !bar.state && button("Pin…", () => pin(chart, bar, bar.resource)),
    bar.pinned && !bar.state && button("Unpin…", () => unpin(bar)),
    (isOpen || isHeld) && button("Change job…", () => editJob(job)),
    isOpen && button("Hold job…", () => holdJob(job)),
    isHeld && button("Resume job…", () => resumeJob(job)),
    (isOpen || isHeld) && button("Cancel job…", () => cancelJob(job)),
    job.endRecordTime && button("Reopen job…", () => reopenJob(job)),
  ];
  return html`
    <${BarFacts} bar=${bar} waiting=${isHeld ? "on hold" : "waiting"} more=${stepFacts(job, bar, placement)} />
    <h2>Job ${bar.job}</h2>
    ${needed < Infinity && end && html`<p>${verdict()}</p>`}
    <${Facts} pairs=${jobFacts({ job, chance, end, chart, gantt }, bar.job)} />
    <div class="row">
      ${needsHelp && !wantsHelp && button("What would help?", () => setWantsHelp(true))}
      ${mayPlan() && changes}
      ${button("Back", () => gantt.select(undefined))}
    </div>
    ${needsHelp && wantsHelp && html`<h2>What would help</h2><${Remedies} job=${bar.job} version=${chart.shape} />`}
    ${why.delays && html`<h2>Why it ends then</h2><ul>${why.delays.map((delay) => html`<li>${delay.text}</li>`)}</ul>`}`;
}
