// What stands beside the chart while no operation is chosen: what needs attention, or jobs that have left the plan.

import { call, list } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { deadline, fromApi, length, moment } from "../lib/time.js";
import { Button, good, html, List } from "../lib/widgets.js";
import { joined, likely, naturally, word } from "../lib/words.js";
import { useMemo } from "../vendor/hooks.js";
import { DowntimeLine } from "./downtimes.js";
import { idOf, reopenJob } from "./jobs.js";
import { mayPlan } from "./scenarios.js";

/** Of an entry of ListChances: the lower of its chances of meeting its due time and its promise. */
export const worstChance = ({ chance }) => Math.min(chance.onTime ?? 1, chance.promiseKept ?? 1);

/** `risks` maps each job at risk to its entry of ListChances. */
export function Overview({ gantt, chart, open, risks, status: { work, now } }) {
  const downtimes = useLoad(() => list("ListDowntimes", "downtimes"), work) ?? [];
  const [late, atRisk, unplaced] = useMemo(() => {
    const lasts = [...new Map(open.map((bar) => [bar.job, bar])).values()];
    const byName = (a, b) => naturally(a.key, b.key);
    lasts.sort((a, b) => a.due - b.due || byName(a, b));
    return [
      lasts.filter((bar) => bar.late),
      lasts.filter((bar) => !bar.late && risks?.has(bar.job)),
      open.filter((bar) => !bar.row).sort(byName),
    ];
  }, [open, risks]);
  const choice = (bar, label, note) =>
    html`<${Button} action=${() => gantt.select(bar)}>${label}<//><span class="grow">${note}</span>`;
  const section = (title, items, line, limit = 30) =>
    items.length > 0 &&
    html`
      <h2>${title}: ${items.length.toLocaleString("en")}</h2>
      <${List} items=${items} limit=${limit} line=${(item) => html`<div class="row">${line(item)}</div>`} />`;
  const lateness = ({ end, due }) => joined([end > due && `${length(end - due)} late`, `due ${deadline(due)}`], ", ");
  const isOver = ({ endTime }) => Number(fromApi(endTime) <= now);
  const byStart = downtimes.toSorted((a, b) => isOver(a) - isOver(b) || fromApi(a.startTime) - fromApi(b.startTime));
  const hasWork = chart.bars.length > 0;
  return html`
    ${!hasWork && html`<p>There is no work yet. <a href="#orders">Upload your orders</a> to get a plan.</p>`}
    ${hasWork && !late.length && html`<p>${good("No planned job is late.")}</p>`}
    ${section("Downtimes", byStart, (downtime) => html`<${DowntimeLine} ...${{ chart, downtime, now }} />`, 4)}
    ${section("! Late jobs", late, (bar) => choice(bar, bar.job, lateness(bar)))}
    ${section("? At risk", atRisk, (bar) => choice(bar, bar.job, `${likely(worstChance(risks.get(bar.job)))} in time`))}
    ${section("Without a place", unplaced, (bar) => choice(bar, `${bar.job} ${bar.operation}`, bar.note))}
    ${hasWork && html`<p class="muted">Click an operation to see why its job ends when it does.${mayPlan() && " Drag one to pin it."}</p>`}`;
}

/** A job that was cancelled lately is found by a part of its name, and one in the archive by the whole. */
export function NoMatch({ name, work }) {
  const cancelled = useLoad(() => list("ListJobs", "jobs", { states: ["STATE_CANCELLED"] }), work) ?? [];
  const named = useLoad(() => call("GetJob", { name: `jobs/${name}` }).catch(() => undefined), `${name} ${work}`);
  const jobs = [
    ...new Map([...cancelled, named].filter((job) => job?.endRecordTime).map((job) => [job.name, job])).values(),
  ];
  const line = (job) => html`
    <div class="row">
      <p class="summary">
        ${joined([`${idOf(job)} was ${word(job.state)} on ${moment(fromApi(job.finishTime ?? job.endRecordTime))}`, job.reason], ": ")}
      </p>
      ${mayPlan() && html`<${Button} action=${() => reopenJob(job)}>Reopen job…<//>`}
    </div>`;
  return html`
    <p>Nothing in the plan matches “${name}”.</p>
    <${List} items=${jobs.filter((job) => idOf(job).toLowerCase().includes(name.toLowerCase()))} line=${line} />`;
}
