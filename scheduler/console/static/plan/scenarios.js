// A planner's change is tried first. Confirming it publishes the plan whose effect was shown.

import { may } from "../lib/access.js";
import { call, change } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { deadline, fromApi, fromInput, length, moment, toApi, toInput } from "../lib/time.js";
import { toast } from "../lib/toast.js";
import { Button, bad, Field, good, html, List, Table } from "../lib/widgets.js";
import { capital, count, joined, likely, naturally } from "../lib/words.js";
import { forget, lastChange, remember } from "./undo.js";

export const mayPlan = () => may("ConfirmPreview");

export const TimeField = ({ time, ...attributes }) =>
  html`<${Field} type="datetime-local" defaultValue=${time ? toInput(time) : ""} ...${attributes} />`;

/** What a `TimeField` that showed the time `shown` holds, as the API takes it. */
export const timeOf = (text, shown) => (text ? toApi(fromInput(text, shown)) : undefined);

export const tryDialog = (title, content, submit) => openDialog({ title, content, action: "See the effect", submit });

/** `warning` is shown above the effect. */
export async function tryScenario(title, scenario, warning) {
  showPreview({ title, warning }, await call("EvaluateScenario", scenario));
}

/**
 * Shows an evaluation, a remedy or a quote. If it is out of date when it is confirmed, a new one takes its place.
 * @param {{ title: string, warning?: any, action?: string, done?: () => void }} form
 */
export function showPreview(form, preview, staleness = "") {
  const { title, warning, action = "Confirm", done } = form;
  async function submit() {
    if (!preview.preview) throw new Error("It cannot be planned, so there is nothing to confirm.");
    const answer = await change("ConfirmPreview", { preview: preview.preview });
    if (!answer.confirmed) showPreview(form, answer.evaluation ?? answer.quote, answer.reason);
    else if (done) done();
    else remember(title, answer);
  }
  const content = html`
    ${staleness && html`<p class="card notice" role="alert">${capital(staleness).replace(/\.?$/, ".")} This is the effect now.</p>`}
    ${warning && html`<p class="card notice">! ${warning}</p>`}
    ${preview.lines?.map((line) => html`<${QuotedDates} ...${line} />`)}
    <${Effect} ...${preview} />`;
  openDialog({ title, content, hint: "Nothing has been changed yet.", action, submit, replaces: Boolean(staleness) });
}

function QuotedDates({ finishTime, promiseTime, chance, note }) {
  if (!finishTime) return html`<p>${bad(`It cannot be planned: ${note}`)}</p>`;
  const kept = chance?.promiseKept;
  const notes = [
    `Planned to end ${moment(fromApi(finishTime))}.`,
    kept !== undefined && `The promise is ${likely(kept)} to hold.`,
    chance?.onTime !== undefined && `The wanted date is ${likely(chance.onTime)}.`,
  ];
  return html`<p class="quoted">Promise ${deadline(fromApi(promiseTime))}</p><p>${joined(notes, " ")}</p>`;
}

/** What some changes cost the jobs that are there, in a sentence. */
export function costOf(effects) {
  const turnLate = effects.filter((effect) => effect.lateAfter && !effect.lateBefore).length;
  const broken = effects.filter((effect) => effect.breaksPromise).length;
  const harms = [turnLate && `makes ${count(turnLate, "job")} late`, broken && `breaks ${count(broken, "promise")}`];
  return turnLate || broken ? bad(`It ${joined(harms, " and ")}.`) : good("It makes no job late.");
}

function Effect({ moves, effects = [] }) {
  const weight = ({ lateAfter, lateBefore, breaksPromise, beforeTime, afterTime }) =>
    Number(lateAfter !== lateBefore || Boolean(breaksPromise)) + (beforeTime && afterTime ? 0 : 2);
  const sorted = effects.toSorted((a, b) => weight(b) - weight(a) || naturally(a.job, b.job));
  const note = ({ after }) => html`<p>${bad(`${after.job} ${after.operation}: ${after.note}`)}</p>`;
  const ends = `changes the end of ${count(effects.length, "job")}`;
  return html`
    <p>It ${moves ? `moves ${count(moves.length, "operation")}, and ${ends}` : ends}.</p>
    <p>${costOf(effects)}</p>
    <${List} items=${moves?.filter((move) => move.after?.note) ?? []} line=${note} limit=${3} />
    ${effects.length > 0 && html`<${Table} headings=${["Job", "Would end", "Change", ""]} items=${sorted} row=${effectRow} limit=${12} />`}`;
}

function effectRow({ job, beforeTime, afterTime, lateBefore, lateAfter, breaksPromise }) {
  const shift = fromApi(afterTime) - fromApi(beforeTime);
  const change = beforeTime ? shift !== 0 && `${length(Math.abs(shift))} ${shift > 0 ? "later" : "earlier"}` : "new";
  const harm = joined([lateAfter && "late", breaksPromise && "promise broken"], ", ");
  const verdict = harm ? bad(harm) : lateBefore && afterTime && good("on time again");
  return [job, moment(fromApi(afterTime)) || "not in the plan", afterTime && change, verdict];
}

export function UndoButton() {
  const last = lastChange();
  return last && mayPlan() && html`<${Button} title="Undo: ${last.title}" action=${() => undo(last)}>Undo<//>`;
}

async function undo(last) {
  const { title, ...positions } = last;
  function done() {
    forget(last);
    toast(`Undone: ${title}`);
  }
  try {
    showPreview({ title: `Undo: ${title}`, action: "Undo", done }, await call("EvaluateUndo", positions));
  } catch (refusal) {
    // One that can never be undone must not hide the earlier ones.
    if (refusal.status >= 400 && refusal.status < 500) forget(last);
    throw refusal;
  }
}
