// What a planner does to a job that is there: pin, change, hold, resume, cancel and reopen it.

import { call, change } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { fromApi, moment, toApi, toInput } from "../lib/time.js";
import { Choice, Field, html } from "../lib/widgets.js";
import { TimeField, timeOf, tryDialog, tryScenario } from "./scenarios.js";

/** Work that has no place ahead is offered a start this far from now. */
const LEAD_S = 120;
const DATES = { dueTime: "Due", promiseTime: "Promised", releaseTime: "Not before" };

export const idOf = (job) => job.name.slice("jobs/".length);
export const reasonField = (reason) =>
  html`<${Field} label="Reason" name="reason" maxLength="1000" defaultValue=${reason} />`;

/** The job's own quantity, or else that of its largest step, whose lots count together. */
export function quantityOf({ quantity, operations }) {
  const steps = new Map();
  for (const step of operations) {
    const name = step.lotOf ?? step.operationId;
    steps.set(name, (steps.get(name) ?? 0) + Number(step.exactQuantity ?? step.quantity ?? 0));
  }
  return quantity ?? Math.max(...steps.values());
}

/** With a `start`, as from a drag, it goes straight to the effect. */
export async function pin(chart, bar, resource, start) {
  const name = `jobs/${bar.job}`;
  const job = await call("GetJob", { name });
  const tryPin = (onto, startTime) => {
    const request = { name, operationId: bar.operation, pin: { resource: onto, startTime } };
    return tryScenario(`Pin ${bar.job} ${bar.operation} to ${onto} at ${moment(fromApi(startTime))}`, {
      pins: [request],
    });
  };
  if (start) return tryPin(resource, toApi(start));
  const { options } = job.operations.find((step) => step.operationId === bar.operation);
  const offered = bar.start > chart.now ? bar.start : chart.now + LEAD_S;
  const content = html`
    <div class="row">
      <${Choice} label="Resource" name="onto" options=${[...new Set(options.map((option) => option.resource))]} initial=${resource} />
      <${TimeField} label="Start" name="at" time=${offered} required />
    </div>`;
  tryDialog(`Pin ${bar.job} ${bar.operation}`, content, ({ onto, at }) => tryPin(onto, timeOf(at, offered)));
}

export const unpin = ({ job, operation }) =>
  tryScenario(`Unpin ${job} ${operation}`, { unpins: [{ name: `jobs/${job}`, operationId: operation }] });

/** Only the fields that were touched are sent, so that what others change meanwhile stays. */
export function editJob(job) {
  const title = `Change the job ${idOf(job)}`;
  const times = Object.fromEntries(Object.keys(DATES).map((name) => [name, fromApi(job[name])]));
  if (!job.promised) times.promiseTime = undefined;
  const numbers = { weight: job.weight ?? 1, quantity: quantityOf(job) };
  const number = (label, name, min) =>
    html`<${Field} label=${label} name=${name} type="number" min=${min} step="any" defaultValue=${numbers[name]} required />`;
  const content = html`
    <div class="row">
      ${Object.entries(DATES).map(([name, label]) => html`<${TimeField} label=${label} name=${name} time=${times[name]} />`)}
    </div>
    <div class="row">${number("Weight", "weight", 0)}${numbers.quantity > 0 && number("Quantity", "quantity", 1e-6)}</div>
    <p class="muted">
      The weight is what a minute late costs. A promise is defended above due times. The next import of this job brings back
      ${" "}the file's values, and keeps the promise.
    </p>`;
  tryDialog(title, content, (values) => {
    const changed = {};
    for (const [name, time] of Object.entries(times))
      if (values[name] !== (time ? toInput(time) : "")) changed[name] = timeOf(values[name]);
    for (const [name, was] of Object.entries(numbers))
      if (name in values && Number(values[name]) !== was) changed[name] = Number(values[name]);
    const updateMask = Object.keys(changed).join();
    if (!updateMask) throw new Error("Nothing differs from the job as it is.");
    return tryScenario(title, { changes: [{ update: { job: { name: job.name, ...changed }, updateMask } }] });
  });
}

function withReason(title, job, kind, consequence) {
  async function submit({ reason }) {
    // Work may have begun since the page read the job.
    const { operations } = await call("GetJob", { name: job.name });
    const running = operations.filter((step) => step.progress?.state === "STATE_RUNNING");
    const places = running.map((step) => `${step.operationId} on ${step.progress.resource}`).join(", ");
    const warning = places && `It is running: ${places}. ${consequence}`;
    return tryScenario(title, { changes: [{ [kind]: { name: job.name, reason } }] }, warning);
  }
  tryDialog(title, reasonField(), submit);
}

export const holdJob = (job) => withReason(`Hold the job ${idOf(job)}`, job, "hold", "That goes on to its end.");

export const cancelJob = (job) =>
  withReason(
    `Cancel the job ${idOf(job)}`,
    job,
    "cancel",
    "The plan takes the machine for free, so have that work stopped.",
  );

export const resumeJob = (job) =>
  tryScenario(`Resume the job ${idOf(job)}`, { changes: [{ resume: { name: job.name } }] });

/** A job that has gone to the archive cannot be tried, and is reopened after a question. */
export async function reopenJob(job) {
  const [title, request] = [`Reopen the job ${idOf(job)}`, { name: job.name }];
  const warning = job.state === "STATE_FINISHED" && "This takes back the booking that finished it.";
  try {
    await tryScenario(title, { reopens: [request] }, warning);
  } catch (refusal) {
    if (refusal.status !== 404) throw refusal;
    const content = html`<p>Its work will be planned again. ${warning}</p>`;
    openDialog({ title, content, action: "Reopen", submit: () => change("ReopenJob", request) });
  }
}
