// Making a booking in two taps. The scheduler decides what is doubtful, and the page puts its question.

import { change } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { toast } from "../lib/toast.js";
import { Button, Field, html } from "../lib/widgets.js";
import { amount, nameOf } from "./words.js";

const PAUSE_REASONS = [
  "No material",
  "Machine fault",
  "Tool change",
  "Quality check",
  "Other job first",
  "End of shift",
];

const paragraphs = (texts) => texts.map((text) => html`<p>${text}</p>`);
const namesOf = (tasks) => tasks.map(nameOf).join(", ");

/**
 * Sends one `action` for each task. A task's etag is from when the page showed it, so the scheduler
 * notices what another tablet has booked since, and a second tap books nothing.
 */
async function send(verb, tasks, action, confirmed = false) {
  const entries = tasks.map(({ job, operation, etag }) => ({
    name: `jobs/${job}`,
    operationId: operation,
    etag,
    ...action,
  }));
  try {
    const { results } = await change("Book", { entries, askFirst: true, confirmed });
    toast(results.map(({ note }) => note).join(" "));
  } catch (refusal) {
    const { doubts, field } = refusal.details;
    const ask = (texts, submit) =>
      openDialog({
        title: `${verb} ${namesOf(tasks)} anyway?`,
        content: paragraphs(texts),
        action: `${verb} anyway`,
        submit,
      });
    if (doubts) ask(doubts, () => send(verb, tasks, action, true));
    else if (field?.endsWith("etag") && action.booking?.good !== undefined) {
      const unguarded = tasks.map((task) => ({ ...task, etag: "" }));
      const warning = [`${refusal.message}.`, `You are booking ${amount(action.booking.good)} good.`];
      ask(warning, () => send(verb, unguarded, action));
    } else throw refusal;
  }
}

export const start = (tasks, resource, setup = false) =>
  send(setup ? "Set up" : "Start", tasks, { booking: { kind: "KIND_START", resource, setup } });

export function startElsewhere(task, resources) {
  const choice = (resource) => html`<button name="resource" value=${resource}>${resource}</button>`;
  openDialog({
    title: `Start ${nameOf(task)} on`,
    content: html`<div class="task choices">${resources.map(choice)}</div>`,
    submit: ({ resource }) => start([task], resource),
  });
}

/** Sets a field of the form in which the tapped button lies. */
function setField({ currentTarget: { form } }, name, value) {
  form.elements[name].value = value;
  return form;
}

function Totals({ task, good }) {
  const total = (label, name, value) => html`
    <${Field} ...${{ label, name }} type="number" min="0" step="any" defaultValue=${value} required
      inputMode=${Number.isInteger(task.quantity) ? "numeric" : "decimal"} onFocus=${({ target }) => target.select()} />`;
  const isCounted = task.counted > task.good && task.counted !== good;
  return html`
    <div class="row fields task">
      ${total("Good pieces, in all", "good", good)}${total("Scrap, in all", "scrap", task.scrap)}
      ${isCounted && html`<button type="button" onClick=${(event) => setField(event, "good", task.counted)}>Take the camera's ${task.counted}</button>`}
    </div>`;
}

function askForTotals(task, verb, kind, good, more) {
  openDialog({
    title: `${verb}: ${nameOf(task)}`,
    content: html`${task.quantity > 0 && html`<${Totals} ...${{ task, good }} />`}${more}`,
    action: verb,
    // A tablet's keyboard would cover the buttons, and most bookings need no typing.
    isTyped: kind === "KIND_PROGRESS",
    submit({ good, scrap, reason }) {
      const totals = task.quantity > 0 && { good: Number(good), scrap: Number(scrap) };
      return send(verb, [task], { booking: { kind, reason, ...totals } });
    },
  });
}

export const finish = (task) => askForTotals(task, "Finish", "KIND_FINISH", Math.max(task.quantity, task.good));
export const report = (task) => askForTotals(task, "Report", "KIND_PROGRESS", task.good);

export function pause(task) {
  const choice = (reason) =>
    html`<button type="button" onClick=${(event) => setField(event, "reason", reason).requestSubmit()}>${reason}</button>`;
  const reasons = html`
    <p class="muted">Tap the reason:</p>
    <div class="task choices" role="group" aria-label="Why">${PAUSE_REASONS.map(choice)}</div>
    <${Field} label="Or another reason" name="reason" maxLength="200" />`;
  askForTotals(task, "Pause", "KIND_PAUSE", task.good, reasons);
}

export function finishAll(tasks) {
  openDialog({
    title: "Finish the whole batch",
    content: html`<p>${namesOf(tasks)}: each with all of its pieces.</p>`,
    action: "Finish",
    submit: () => send("Finish", tasks, { booking: { kind: "KIND_FINISH" } }),
  });
}

export function TakeBack({ booking, disabled }) {
  const action = () =>
    openDialog({
      title: `Take back the ${booking.kind} of ${nameOf(booking)}?`,
      content: html`<p>The plan goes on as if it had not been booked.</p>`,
      action: "Take back",
      submit: () => send("Take back", [booking], { undo: true }),
    });
  return html`<${Button} ...${{ action, disabled }}>Take back<//>`;
}
