// One resource's work, now and next, with buttons for a tablet at the station.

import { activityOf } from "../lib/activity.js";
import { call, change, list, newRequestId, read } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { useLoad, useSettled } from "../lib/hooks.js";
import { PrintButton } from "../lib/printing.js";
import { deadline, fromApi, moment, periodOf } from "../lib/time.js";
import { Button, bad, Choice, Exports, Field, html, List, Table } from "../lib/widgets.js";
import { capital, joined, naturally, word } from "../lib/words.js";

/** The most that the API gives. */
const DISPATCH_LIMIT = 5000;

const linkTo = (resource) => `#station?${new URLSearchParams({ resource })}`;
const nameOf = ({ placement }) => `${placement.job} · ${placement.operation}`;
const named = ({ placement }) => ({ name: `jobs/${placement.job}`, operationId: placement.operation });

export function StationPage({ status, query }) {
  const resource = query.get("resource");
  const capacities = useLoad(() => read("resources"), `${status.site} ${status.revision}`);
  if (!capacities) return null;
  const names = Object.keys(capacities).sort(naturally);
  if (resource) return html`<${Station} ...${{ resource, names, status }} capacity=${capacities[resource]} />`;
  if (!names.length)
    return html`<p class="card empty">There are no resources yet. They come with the site or the first orders.</p>`;
  return html`
    <div class="page narrow">
      <h2>Choose a station</h2>
      <div class="tiles">${names.map((name) => html`<a class="card task" href=${linkTo(name)}>${name}</a>`)}</div>
    </div>`;
}

function Station({ resource, names, capacity, status }) {
  const dispatch = useLoad(() => call("GetDispatchList", { resource, limit: DISPATCH_LIMIT }), status.work);
  const entries = dispatch?.entries ?? [];
  const running = entries.filter(({ placement }) => placement.state);
  const [next, ...later] = entries.slice(running.length);
  // After a tap on Start, the following job's Start moves under the finger.
  const disabled = !useSettled([running.length, ...entries.slice(0, 20).map(nameOf)].join());
  const startButton = (entry, kind = "") => {
    const action = () => start(entry, resource, running.length >= capacity ? running : []);
    return html`<${Button} key=${nameOf(entry)} class=${kind} ...${{ action, disabled }}>Start<//>`;
  };
  const laterRow = (entry) => [
    joined([nameOf(entry), interruption(entry)]),
    periodOf(entry.placement),
    startButton(entry),
  ];
  const activity = activityOf(status, resource);
  const go = (event) => location.assign(linkTo(event.target.value));
  return html`
    <div class="page narrow">
      <div class="row fields">
        <${Choice} label="Station" options=${names} initial=${resource} onChange=${go} />
        <div class="grow" />
        <${PrintButton} sheet=${() => html`<${DispatchSheet} ...${{ resource, entries }} now=${status.now} />`} />
        <${Exports} table="plan" name="dispatch-list" query=${new URLSearchParams({ resource })} />
      </div>
      ${activity && html`<p class="card task">${activity}</p>`}
      <${Notices} resource=${resource} status=${status} />
      ${dispatch && !entries.length && html`<p class="card empty">Nothing is planned for ${resource}.</p>`}
      ${running.map((entry) => html`<${RunningCard} key=${nameOf(entry)} entry=${entry} disabled=${disabled} />`)}
      ${next && html`<${NextCard} entry=${next}>${startButton(next, running.length ? "" : "primary")}<//>`}
      ${
        later.length > 0 &&
        html`
        <div class="card stack">
          <${Table} headings=${["After that", "Planned", ""]} items=${later} row=${laterRow} limit=${20} />
        </div>`
      }
    </div>`;
}

/** The resource's downtimes, and the held and cancelled jobs that could have come to it. */
function Notices({ resource, status }) {
  const stopped = { states: ["STATE_HELD", "STATE_CANCELLED"] };
  const load = () => Promise.all([list("ListDowntimes", "downtimes"), list("ListJobs", "jobs", stopped)]);
  const [downtimes, jobs] = useLoad(load, status.work) ?? [[], []];
  const isHere = ({ options, progress }) =>
    progress?.state !== "STATE_FINISHED" && options.some((option) => option.resource === resource);
  const notices = [
    ...downtimes
      .filter((downtime) => downtime.resource === resource && !(fromApi(downtime.endTime) < status.now))
      .map((downtime) => [`${resource} is down ${periodOf(downtime)}`, downtime.reason]),
    ...jobs
      .filter((job) => job.operations.some(isHere))
      .map((job) => [`${job.name.slice("jobs/".length)} is ${word(job.state)}`, job.reason]),
  ];
  const line = (notice) => html`<p>! ${joined(notice, ": ")}</p>`;
  return (
    notices.length > 0 && html`<div class="card notice"><${List} items=${notices} line=${line} limit=${5} /></div>`
  );
}

/** `occupying` is the running work that leaves no room for this. */
function start(entry, resource, occupying) {
  const requestId = newRequestId();
  const submit = () => change("ReportStart", { ...named(entry), resource, requestId });
  const doubts = [
    entry.waitsFor && `It follows operation ${entry.waitsFor.join(" and ")}, which is not reported as finished.`,
    occupying.length > 0 && `${resource} is still running ${occupying.map(nameOf).join(" and ")}.`,
  ].filter(Boolean);
  if (!doubts.length) return submit();
  const content = doubts.map((doubt) => html`<p>${doubt}</p>`);
  openDialog({ title: `Start ${nameOf(entry)} anyway?`, content, action: "Start", submit });
}

function interruption({ operation: { progress, quantity } }) {
  if (!progress?.reportTime || progress.state) return "";
  return joined(["Interrupted", quantity && `${progress.goodQuantity ?? 0} of ${quantity} good`], " at ");
}

const lateness = ({ placement }) =>
  placement.late && html`<p>${bad(`The job is late: it is due ${deadline(fromApi(placement.dueTime))}.`)}</p>`;

function NextCard({ entry, children }) {
  const { placement, operation, waitsFor } = entry;
  return html`
    <div class="card task stack">
      <p class="muted">${joined(["Next", interruption(entry)])}</p>
      <h2>${nameOf(entry)}</h2>
      <p>${joined([operation.quantity && `${operation.quantity} pieces`, periodOf(placement), placement.operator])}</p>
      ${placement.setupTime && html`<p>Set up for ${operation.family} first.</p>`}
      ${waitsFor && html`<p>It waits for operation ${waitsFor.join(" and ")}.</p>`}
      ${lateness(entry)}
      <div class="row">${children}</div>
    </div>`;
}

function RunningCard({ entry, disabled }) {
  const { placement, operation } = entry;
  const { goodQuantity = 0, scrapQuantity = 0, countedQuantity = 0, countAssumed } = operation.progress;
  const assumption = countAssumed ? ", assuming that a cycle is a piece" : "";
  const counted =
    Number(countedQuantity) > Number(goodQuantity) && `the camera has counted ${countedQuantity}${assumption}`;
  const total = (label, name, value) =>
    html`<${Field} ...${{ label, name }} type="number" min="0" defaultValue=${value} required inputMode="numeric" />`;

  function reportButton(label, action, method, goodTotal, more = {}) {
    const content =
      operation.quantity &&
      html`
      <div class="row task">
        ${total("Good pieces, in all", "goodQuantity", goodTotal)}${total("Scrap, in all", "scrapQuantity", scrapQuantity)}
      </div>`;
    const submit = (totals) => change(method, { ...named(entry), ...totals, ...more });
    const open = () => openDialog({ title: `${action}: ${nameOf(entry)}`, content, action, submit });
    return html`<${Button} class=${label === "Finish" ? "primary" : ""} action=${open} disabled=${disabled}>${label}<//>`;
  }

  const booked = operation.quantity && `${goodQuantity} of ${operation.quantity} good, ${scrapQuantity} scrap`;
  return html`
    <div class="card task stack">
      <p class="muted">▶ Now</p>
      <h2>${nameOf(entry)}</h2>
      ${(booked || counted) && html`<p>${capital(joined([booked, counted], "; "))}</p>`}
      <p>Expected to end ${moment(fromApi(placement.forecastEndTime ?? placement.endTime)) || "at no known time"}</p>
      ${lateness(entry)}
      <div class="row">
        ${reportButton("Finish", "Finish", "ReportFinish", Math.max(operation.quantity, goodQuantity))}
        ${operation.quantity && reportButton("Progress", "Report", "ReportProgress", goodQuantity)}
        ${reportButton("Interrupt", "Interrupt", "ReportProgress", goodQuantity, { interrupted: true })}
      </div>
    </div>`;
}

/** The whole queue, with empty columns to fill in by hand. */
function DispatchSheet({ resource, entries, now }) {
  const headings = ["Job", "Operation", "Pieces", "Planned", "Operator", "Due", "Note", "Good", "Scrap"];
  const row = (entry) => {
    const { placement, operation, waitsFor } = entry;
    const setup = placement.setupTime && `set up for ${operation.family}`;
    const notes = [
      placement.state && "running",
      interruption(entry),
      setup,
      waitsFor && `after ${waitsFor.join(", ")}`,
    ];
    const due = joined([deadline(fromApi(placement.dueTime)), placement.late && "late"], ", ");
    return [
      placement.job,
      placement.operation,
      operation.quantity,
      periodOf(placement),
      placement.operator,
      due,
      joined(notes),
      "",
      "",
    ];
  };
  return html`
    <h2>Dispatch list for ${resource}, as of ${moment(now)}</h2>
    <${Table} headings=${headings} items=${entries} row=${row} limit=${DISPATCH_LIMIT} />`;
}
