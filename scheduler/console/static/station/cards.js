// The large cards of a station's page: what runs now, and what is next.

import { deadline, period } from "../lib/time.js";
import { bad, html } from "../lib/widgets.js";
import { joined } from "../lib/words.js";
import { amount, instructionsOf, nameOf, pauseOf, when } from "./words.js";

function Details({ task, now }) {
  return html`
    ${instructionsOf(task, now).map((text) => html`<p>${text}</p>`)}
    ${task.isLate && html`<p>${bad(`The job is late: it is due ${deadline(task.due)}.`)}</p>`}`;
}

const Title = ({ task }) =>
  html`<h2>${nameOf(task)}${task.part && html` <small class="muted">${task.part}</small>`}</h2>`;

const Reading = ({ label, value, note }) => html`
  <div><p class="muted">${label}</p><p class="figure">${value}</p>${note && html`<p class="muted">${note}</p>`}</div>`;

export function RunningCard({ task, now, isWatched, children }) {
  const { quantity, good, scrap, counted, range } = task;
  const operator = task.handovers.findLast(([time]) => time <= now)?.[1] ?? task.operator;
  const end = task.expectedEnd ?? task.end;
  const [low, high] = range?.map((time) => when(time, now)) ?? [];
  return html`
    <section class="card task stack running" aria-label="Now">
      <p class="muted">${joined(["▶ Now", task.isSettingUp && "setting up", task.isGuessed && "the camera saw it start", operator])}</p>
      <${Title} task=${task} />
      <div class="readings">
        ${quantity > 0 && html`<${Reading} label="Booked" value="${amount(good)} of ${amount(quantity)}" note=${scrap > 0 && `and ${amount(scrap)} scrap`} />`}
        ${(counted > good || (isWatched && quantity > 0)) && html`<${Reading} label="By the camera" value=${amount(counted)} note=${task.isCountAssumed && "if a cycle is a piece"} />`}
        <${Reading} label="Expected to end" value=${end ? when(end, now) : "–"} note=${low !== high && `likely ${low} to ${high}`} />
      </div>
      <${Details} ...${{ task, now }} />
      ${children}
    </section>`;
}

/** Several `tasks` are a batch, which starts together. */
export function NextCard({ tasks, now, children }) {
  const part = (task) => html`
    <${Title} task=${task} />
    ${task.pause !== null && html`<p class="paused">${pauseOf(task)}</p>`}
    <p>${joined([task.quantity && `${amount(task.quantity)} pieces`, period(task.start, task.end), task.operator])}</p>
    <${Details} ...${{ task, now }} />`;
  return html`
    <section class="card task stack" aria-label="Next">
      <p class="muted">${tasks.length > 1 ? `Next: a batch of ${tasks.length}` : "Next"}</p>
      ${tasks.map(part)}${children}
    </section>`;
}
