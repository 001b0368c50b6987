// Changes that a planner tries first: each shows its effect, and is made only once confirmed.

import { call, change } from "./api.js";
import { button, count, dialog, field, h, select, table, toast } from "./dom.js";
import { fromApi, fromInput, length, moment, toApi, toInput } from "./time.js";

const LISTED = 12;
const timeInput = (time, required = true) => h("input", { type: "datetime-local", required, value: time ? toInput(time) : "" });
const timeOf = (input) => (input.value ? toApi(fromInput(input.value)) : undefined);

/** With a `start`, as from a drag, it goes straight to the effect. */
export async function pin(chart, bar, resource, start) {
  const name = `jobs/${bar.job}`;
  try {
    const job = await call("GetJob", { name });
    const tryIt = (onto, startTime) => {
      const request = { name, operationId: bar.operation, etag: job.etag, pin: { resource: onto, startTime } };
      const title = `Pin ${bar.job} ${bar.operation} to ${onto} at ${moment(fromApi(startTime))}`;
      return showEffect(title, { pins: [request] }, "PinOperation", request);
    };
    if (start) return await tryIt(resource, toApi(start));
    const eligible = job.operations.find((step) => step.operationId === bar.operation).options.map((option) => option.resource);
    const onto = select(eligible, { value: resource || eligible[0] });
    const at = timeInput(Math.max(bar.start, chart.now + 120));
    const fields = h(".row", {}, field("Resource", onto), field("Start", at));
    dialog(`Pin ${bar.job} ${bar.operation}`, fields, "See the effect", () => tryIt(onto.value, timeOf(at)));
  } catch (failure) {
    toast(failure.message);
  }
}

export function addDowntime(chart, now) {
  const resource = select(chart.rows.map((row) => row.name), { required: true });
  const [start, end, reason] = [timeInput(now), timeInput(now + 7200, false), h("input", { maxLength: 1000 })];
  const fields = [
    h(".row", {}, field("Resource", resource), field("From", start), field("Until (empty: further notice)", end)),
    field("Reason", reason),
  ];
  dialog("Add downtime", fields, "See the effect", () => {
    const downtime = { resource: resource.value, startTime: timeOf(start), endTime: timeOf(end), reason: reason.value };
    return showEffect(`Downtime on ${resource.value}`, { downtimes: [downtime] }, "CreateDowntime", { downtime });
  });
}

export function endDowntime({ name, resource }) {
  dialog(`Remove the downtime on ${resource}?`, [], "Remove", () => change("DeleteDowntime", { name }));
}

export function rushOrder(chart, now) {
  const [id, due] = [h("input", { required: true, maxLength: 200 }), timeInput(now + 8 * 3600)];
  const weight = h("input", { type: "number", min: 0, step: "any", value: 10, required: true });
  const [steps, rows] = [[], h(".stack")];
  const addStep = () => {
    const required = !steps.length;
    const step = {
      name: h("input", { required, size: 12 }),
      resources: h("input", { required, list: "resources", placeholder: "cell-1|cell-2", size: 16 }),
      minutes: h("input", { type: "number", min: 0, step: "any", required }),
    };
    steps.push(step);
    rows.append(h(".row", {}, field("Operation", step.name), field("Resources", step.resources), field("Minutes", step.minutes)));
  };
  addStep();
  const fields = [
    h(".row", {}, field("Job", id), field("Due", due), field("Weight", weight)),
    rows,
    h("datalist", { id: "resources" }, chart.rows.map((row) => h("option", { value: row.name }))),
    h(".row", {}, button("Another operation", addStep)),
  ];
  dialog("Rush order", fields, "See the effect", () => {
    const filled = steps.filter((step) => Object.values(step).some((input) => input.value));
    const operations = filled.map(({ name, resources, minutes }) => ({
      operationId: name.value.trim(),
      options: resources.value.split("|").map((resource) => ({
        resource: resource.trim(),
        duration: minutes.value ? `${Math.round(60 * minutes.value)}s` : undefined,
      })),
    }));
    const create = { jobId: id.value.trim(), job: { operations, dueTime: timeOf(due), weight: +weight.value } };
    return tryChange(`Add the order ${create.jobId}`, "create", "CreateJob", create);
  });
}

export const holdJob = (job) => withReason(`Hold the job ${job}`, job, "hold", "HoldJob");
export const cancelJob = (job) => withReason(`Take the job ${job} out of the plan for good`, job, "cancel", "CancelJob");
export const resumeJob = (job) => tryChange(`Resume the job ${job}`, "resume", "ResumeJob", { name: `jobs/${job}` });

function withReason(title, job, kind, method) {
  const reason = h("input", { maxLength: 1000 });
  dialog(title, field("Reason", reason), "See the effect", () => tryChange(title, kind, method, { name: `jobs/${job}`, reason: reason.value }));
}

const tryChange = (title, kind, method, request) => showEffect(title, { changes: [{ [kind]: request }] }, method, request);

async function showEffect(title, scenario, method, request) {
  const { moves = [], effects = [] } = await call("EvaluateScenario", scenario);
  const weight = (effect) => (effect.lateAfter !== effect.lateBefore) + (!effect.beforeTime || !effect.afterTime) * 2;
  const rows = effects.sort((a, b) => weight(b) - weight(a)).slice(0, LISTED).map(effectRow);
  const turnLate = effects.filter((effect) => effect.lateAfter && !effect.lateBefore).length;
  const notes = moves.filter((move) => move.after?.note).slice(0, 3);
  const content = [
    h("p", {}, `It moves ${count(moves.length, "operation")}, and changes the end of ${count(effects.length, "job")}.`),
    turnLate ? h("p.bad", {}, `! It makes ${count(turnLate, "job")} late.`) : h("p.good", {}, "✓ It makes no job late."),
    notes.map(({ after }) => h("p.bad", {}, `! ${after.job} ${after.operation}: ${after.note}`)),
    rows.length > 0 && table(["Job", "Would end", "Change", ""], rows),
    h("p.muted", {}, "Nothing has been changed yet."),
  ];
  const requestId = crypto.randomUUID();
  dialog(title, content, "Confirm", () => change(method, { ...request, requestId }));
}

function effectRow({ job, beforeTime, afterTime, lateBefore, lateAfter }) {
  const shift = fromApi(afterTime) - fromApi(beforeTime);
  const change = !afterTime ? "" : !beforeTime ? "new" : `${length(Math.abs(shift))} ${shift > 0 ? "later" : "earlier"}`;
  const verdict = lateAfter ? h("span.bad", {}, "! late") : lateBefore && afterTime && h("span.good", {}, "✓ on time again");
  return [job, moment(fromApi(afterTime)) || "no place", change, verdict];
}
