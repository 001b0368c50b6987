// Changes that a planner tries first: each shows its effect, and is made only once confirmed.

import { call, change, newRequestId, read } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { fromApi, fromInput, length, moment, toApi, toInput } from "../lib/time.js";
import { Button, bad, Choice, Field, good, html, List, Table } from "../lib/widgets.js";
import { count, naturally } from "../lib/words.js";
import { useState } from "../vendor/hooks.js";

/** Work that has no place ahead is offered a start this far from now. */
const LEAD_S = 120;
const COLUMNS = ["operation", "resources", "duration"];

const TimeField = ({ time, ...attributes }) =>
  html`<${Field} type="datetime-local" defaultValue=${toInput(time)} ...${attributes} />`;
const timeOf = (text, shown) => (text ? toApi(fromInput(text, shown)) : undefined);
const reasonField = () => html`<${Field} label="Reason" name="reason" maxLength="1000" />`;
const tryDialog = (title, content, submit) => openDialog({ title, content, action: "See the effect", submit });

/** With a `start`, as from a drag, it goes straight to the effect. */
export async function pin(chart, bar, resource, start) {
  const name = `jobs/${bar.job}`;
  const job = await call("GetJob", { name });
  const tryPin = (onto, startTime) => {
    const request = { name, operationId: bar.operation, etag: job.etag, pin: { resource: onto, startTime } };
    const title = `Pin ${bar.job} ${bar.operation} to ${onto} at ${moment(fromApi(startTime))}`;
    return showEffect(title, { pins: [request] }, "PinOperation", request);
  };
  if (start) return tryPin(resource, toApi(start));
  const { options } = job.operations.find((step) => step.operationId === bar.operation);
  const offered = bar.start > chart.now ? bar.start : chart.now + LEAD_S;
  const content = html`
    <div class="row">
      <${Choice} label="Resource" name="onto" options=${options.map((option) => option.resource)} initial=${resource} />
      <${TimeField} label="Start" name="at" time=${offered} required />
    </div>`;
  tryDialog(`Pin ${bar.job} ${bar.operation}`, content, ({ onto, at }) => tryPin(onto, timeOf(at, offered)));
}

export function addDowntime(chart, now) {
  const until = now + 7200;
  const content = html`
    <div class="row">
      <${Choice} label="Resource" name="resource" options=${chart.rows.map((row) => row.name)} required />
      <${TimeField} label="From" name="start" time=${now} required />
      <${TimeField} label="Until (empty: further notice)" name="end" time=${until} />
    </div>
    ${reasonField()}`;
  tryDialog("Add downtime", content, ({ resource, start, end, reason }) => {
    const downtime = { resource, reason, startTime: timeOf(start, now), endTime: timeOf(end, until) };
    return showEffect(`Downtime on ${resource}`, { downtimes: [downtime] }, "CreateDowntime", { downtime });
  });
}

export function endDowntime({ name, resource }) {
  const submit = () => change("DeleteDowntime", { name });
  openDialog({ title: `Remove the downtime on ${resource}?`, action: "Remove", submit });
}

export function rushOrder(chart, now) {
  const due = now + 8 * 3600;
  const content = html`
    <div class="row">
      <${Field} label="Job" name="id" required maxLength="200" />
      <${TimeField} label="Due" name="due" time=${due} required />
      <${Field} label="Weight" name="weight" type="number" min="0" step="any" defaultValue="10" required />
    </div>
    <${OperationFields} resources=${chart.rows.map((row) => row.name)} />`;
  tryDialog("Rush order", content, async (values) => {
    const jobId = values.id.trim();
    const twin = chart.bars.find((bar) => bar.job.toLowerCase() === jobId.toLowerCase());
    if (twin) throw new Error(`There is a job ${twin.job} already.`);
    const job = {
      operations: await operationsIn(values),
      dueTime: timeOf(values.due, due),
      weight: Number(values.weight),
    };
    return tryChange(`Add the order ${jobId}`, "create", "CreateJob", { jobId, job });
  });
}

function OperationFields({ resources }) {
  const [rows, setRows] = useState(1);
  const row = (_, n) => html`
    <div class="row">
      <${Field} label="Operation" name="operation${n}" required=${!n} size="12" />
      <${Field} label="Resources" name="resources${n}" required=${!n} size="16" suggestions=${resources}
        placeholder="cell-1|cell-2" />
      <${Field} label="Duration" name="duration${n}" required=${!n} size="10" placeholder="90 or 1h30m" />
    </div>`;
  return html`
    ${Array.from({ length: rows }, row)}
    <div class="row"><${Button} action=${() => setRows(rows + 1)}>Another operation<//></div>`;
}

/** Has the server read the form's rows as it reads a file, so that the same spellings work. */
async function operationsIn(values) {
  const rows = [["job", ...COLUMNS]];
  for (let n = 0; `operation${n}` in values; n++) {
    const cells = COLUMNS.map((column) => values[column + n]);
    if (cells.some((cell) => cell.trim())) rows.push([values.id, ...cells]);
  }
  const body = rows.map((row) => row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",")).join("\n");
  try {
    return (await read("order", { method: "POST", body })).operations;
  } catch (refusal) {
    throw refusal.details.faults ? new Error(refusal.details.faults.map((fault) => fault.cause).join("\n")) : refusal;
  }
}

export const holdJob = (job) => withReason(`Hold the job ${job}`, job, "hold", "HoldJob");
export const cancelJob = (job) =>
  withReason(`Take the job ${job} out of the plan for good`, job, "cancel", "CancelJob");
export const resumeJob = (job) => tryChange(`Resume the job ${job}`, "resume", "ResumeJob", { name: `jobs/${job}` });

const withReason = (title, job, kind, method) =>
  tryDialog(title, reasonField(), ({ reason }) => tryChange(title, kind, method, { name: `jobs/${job}`, reason }));

const tryChange = (title, kind, method, request) =>
  showEffect(title, { changes: [{ [kind]: request }] }, method, request);

async function showEffect(title, scenario, method, request) {
  const { moves = [], effects = [] } = await call("EvaluateScenario", scenario);
  const weight = (effect) =>
    Number(effect.lateAfter !== effect.lateBefore) + (effect.beforeTime && effect.afterTime ? 0 : 2);
  effects.sort((a, b) => weight(b) - weight(a) || naturally(a.job, b.job));
  const turnLate = effects.filter((effect) => effect.lateAfter && !effect.lateBefore).length;
  const note = ({ after }) => html`<p>${bad(`${after.job} ${after.operation}: ${after.note}`)}</p>`;
  const headings = ["Job", "Would end", "Change", ""];
  const content = html`
    <p>It moves ${count(moves.length, "operation")}, and changes the end of ${count(effects.length, "job")}.</p>
    <p>${turnLate ? bad(`It makes ${count(turnLate, "job")} late.`) : good("It makes no job late.")}</p>
    <${List} items=${moves.filter((move) => move.after?.note)} line=${note} limit=${3} />
    ${effects.length > 0 && html`<${Table} headings=${headings} items=${effects} row=${effectRow} limit=${12} />`}`;
  // With one id, confirming again after a lost answer makes the change once.
  const requestId = newRequestId();
  const submit = () => change(method, { ...request, requestId });
  openDialog({ title, content, hint: "Nothing has been changed yet.", action: "Confirm", submit });
}

function effectRow({ job, beforeTime, afterTime, lateBefore, lateAfter }) {
  const shift = fromApi(afterTime) - fromApi(beforeTime);
  const change = beforeTime ? `${length(Math.abs(shift))} ${shift > 0 ? "later" : "earlier"}` : "new";
  const verdict = lateAfter ? bad("late") : lateBefore && afterTime && good("on time again");
  return [job, moment(fromApi(afterTime)) || "no place", afterTime && change, verdict];
}
