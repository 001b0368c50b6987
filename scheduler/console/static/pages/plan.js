// The plan page: the chart, and beside it what needs attention or why the chosen job ends when it does.

import { GanttChart, GanttTools, useGantt } from "../chart/components.js";
import { loadChart } from "../chart/layout.js";
import { LEGEND } from "../chart/paint.js";
import { PrintedChart } from "../chart/print.js";
import { activityOf } from "../lib/activity.js";
import { call, change, list, readBlob } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { PrintButton } from "../lib/printing.js";
import { deadline, fromApi, length, moment, period, periodOf } from "../lib/time.js";
import { toast } from "../lib/toast.js";
import { Button, bad, Exports, Facts, good, html, List } from "../lib/widgets.js";
import { count, joined, naturally, word } from "../lib/words.js";
import { useEffect, useMemo, useState } from "../vendor/hooks.js";
import { addDowntime, cancelJob, endDowntime, holdJob, pin, resumeJob, rushOrder } from "./scenarios.js";

const PICTURE_MS = 100;
const FORECAST_S = 30;

export function PlanPage({ status }) {
  const { now, work } = status;
  const chart = useLoad(loadChart, `${work}.${Math.floor(now / FORECAST_S)}`);
  const state = useGantt(chart);
  const { gantt, selected, found } = state;
  const open = useMemo(() => chart?.bars.filter((bar) => bar.state !== "finished"), [chart]);
  const move = (bar, resource, start) => pin(chart, bar, resource, start).catch((failure) => toast(failure.message));
  const captions = new Map(status.stations?.map(({ name }) => [name, activityOf(status, name)]));
  let details = chart && html`<${Overview} ...${{ gantt, chart, open, work }} />`;
  if (selected) details = html`<${Explanation} key=${selected.job} ...${{ gantt, chart }} bar=${selected} />`;
  else if (found?.length === 0) details = html`<${NoMatch} name=${state.search.trim()} />`;
  return html`
    <div class="page full">
      <div class="row">
        <${GanttTools} state=${state} />
        <span class="muted summary">${chart && `Revision ${chart.revision} · ${count(open.length, "operation")}`}</span>
        <${Button} disabled=${!chart} action=${() => addDowntime(chart, now)}>Add downtime<//>
        <${Button} disabled=${!chart} action=${() => rushOrder(chart, now)}>Rush order<//>
        <${PrintButton} sheet=${() => chart && html`<${PrintedChart} gantt=${gantt} />`} />
        <${Exports} table="plan" />
      </div>
      <div class=${status.picture ? "split pictured" : "split"}>
        <div class="stack">
          ${status.revisionPosition > 0 && html`<${LatestRevision} position=${status.revisionPosition} />`}
          <${GanttChart} state=${state} now=${now} captions=${captions} onMove=${move} />
          <p class="legend">${LEGEND}</p>
        </div>
        <aside class="stack" tabindex="0">
          ${status.picture && html`<${Picture} />`}
          <div class="card stack" aria-live="polite">${details}</div>
        </aside>
      </div>
    </div>`;
}

function LatestRevision({ position }) {
  const page = useLoad(() => call("ListRevisions", { afterPosition: position - 1, pageSize: 1 }), position);
  const [revision] = page?.revisions ?? [];
  if (!revision) return null;
  return html`<p class="card"><a href="#changes">${moment(fromApi(revision.recordTime), true)}</a> ${revision.summary}</p>`;
}

/** The demo's annotated video, as one still after another. */
function Picture() {
  const [source, setSource] = useState("");
  useEffect(() => () => URL.revokeObjectURL(source), [source]);
  useEffect(() => {
    let isShown = true;
    (async () => {
      while (isShown) {
        const still = await readBlob("picture").catch(() => undefined);
        if (still?.size && isShown) setSource(URL.createObjectURL(still));
        await new Promise((resume) => setTimeout(resume, PICTURE_MS));
      }
    })();
    return () => {
      isShown = false;
    };
  }, []);
  return source && html`<img class="picture" src=${source} alt="What the camera sees" />`;
}

function Overview({ gantt, chart, open, work }) {
  const downtimes = useLoad(() => list("ListDowntimes", "downtimes"), work) ?? [];
  const [late, unplaced] = useMemo(() => {
    const lastOfJob = new Map(open.filter((bar) => bar.late).map((bar) => [bar.job, bar]));
    const byName = (a, b) => naturally(a.key, b.key);
    return [
      [...lastOfJob.values()].sort((a, b) => a.due - b.due || byName(a, b)),
      open.filter((bar) => !bar.row).sort(byName),
    ];
  }, [open]);
  const choice = (bar, label, note) => html`<${Button} action=${() => gantt.select(bar)}>${label}<//>${note}`;
  const section = (title, items, line) =>
    items.length > 0 &&
    html`
      <h2>${title}: ${items.length.toLocaleString("en")}</h2>
      <${List} items=${items} line=${(item) => html`<div class="row">${line(item)}</div>`} />`;
  const downtimeLine = (downtime) => html`
    <span class="grow">${downtime.resource}: ${joined([periodOf(downtime), downtime.reason], ", ")}</span>
    <${Button} action=${() => endDowntime(downtime)}>Remove<//>`;
  const hasWork = chart.bars.length > 0;
  return html`
    ${!hasWork && html`<p>There is no work yet. <a href="#orders">Upload your orders</a> to get a plan.</p>`}
    ${hasWork && !late.length && html`<p>${good("No planned job is late.")}</p>`}
    ${section("! Late jobs", late, (bar) => choice(bar, bar.job, `due ${deadline(bar.due)}`))}
    ${section("Without a place", unplaced, (bar) => choice(bar, `${bar.job} ${bar.operation}`, bar.note))}
    ${section("Downtimes", downtimes, downtimeLine)}
    ${hasWork && html`<p class="muted">Click an operation to see why its job ends when it does. Drag one to pin it.</p>`}`;
}

/** A job that has left the plan is still found by its whole name. */
function NoMatch({ name }) {
  const job = useLoad(() => call("GetJob", { name: `jobs/${name}` }).catch(() => undefined), name);
  const ending = job?.name === `jobs/${name}` && job.endRecordTime;
  const when = ending && moment(fromApi(job.finishTime ?? ending));
  return html`
    <p>Nothing in the plan matches “${name}”.</p>
    ${ending && html`<p>${joined([`${name} was ${word(job.state)} on ${when}`, job.reason], ": ")}</p>`}`;
}

/** What a bar itself says, which is all that is known of one in an earlier plan. */
export function BarFacts({ bar, waiting = "waiting", more = [] }) {
  const range = bar.spread && bar.forecast && bar.spread.map((offset) => bar.forecast[1] + offset);
  const pairs = [
    ["State", bar.state || joined([waiting, bar.pinned && "pinned"], ", ")],
    ["Resource", joined([bar.resource, bar.operator], " with ")],
    ["Setup from", moment(bar.setup)],
    [bar.state === "finished" ? "Ran" : "Planned", period(bar.start, bar.end)],
    ["Forecast", bar.forecast && period(bar.forecast[0], bar.forecast[1])],
    ["80% ends", range && period(range[0], range[1])],
    ["Note", bar.state !== "finished" && bar.note],
    ["Job due", deadline(bar.due)],
  ];
  return html`<h2>${bar.job} · ${bar.operation}</h2><${Facts} pairs=${[...pairs, ...more]} />`;
}

function Explanation({ gantt, chart, bar }) {
  const name = `jobs/${bar.job}`;
  const job = useLoad(() => call("GetJob", { name }), chart) ?? {};
  const why = useLoad(() => call("ExplainJob", { name }), chart) ?? {};
  const [due, end] = [fromApi(why.dueTime), fromApi(why.forecastTime)];
  const [isOpen, isHeld] = [job.state === "STATE_OPEN", job.state === "STATE_HELD"];
  const button = (label, action) => html`<${Button} key=${label} action=${action}>${label}<//>`;
  const verdict = () =>
    why.late ? bad(`Late by ${length(end - due)}`) : good(`On time, ${length(due - end)} to spare`);
  return html`
    <${BarFacts} bar=${bar} waiting=${isHeld ? "on hold" : "waiting"} more=${[["Job ends", moment(end)]]} />
    ${due && end && html`<p>${verdict()}</p>`}
    ${why.delays && html`<h2>Why</h2><ul>${why.delays.map((delay) => html`<li>${delay.text}</li>`)}</ul>`}
    <div class="row">
      ${!bar.state && button("Pin…", () => pin(chart, bar, bar.resource))}
      ${bar.pinned && button("Unpin", () => change("UnpinOperation", { name, operationId: bar.operation }))}
      ${isOpen && button("Hold job…", () => holdJob(bar.job))}
      ${isHeld && button("Resume job…", () => resumeJob(bar.job))}
      ${(isOpen || isHeld) && button("Cancel job…", () => cancelJob(bar.job))}
      ${button("Back", () => gantt.select(undefined))}
    </div>`;
}
