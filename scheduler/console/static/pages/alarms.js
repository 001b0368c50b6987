// The open alarms, and the health of cameras, boards and the scheduler.

import { answer, answerKey, canAcknowledge, person, reset, sentence, stateOf } from "../lib/answers.js";
import { change } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { useSettled } from "../lib/hooks.js";
import { fromApi, moment, toApi } from "../lib/time.js";
import { toast } from "../lib/toast.js";
import { Button, bad, Choice, Exports, Field, good, html, Table } from "../lib/widgets.js";
import { count, joined, naturally, word } from "../lib/words.js";

const SHELF_TIMES = [
  [900, "15 minutes"],
  [3600, "1 hour"],
  [28800, "8 hours"],
  [86400, "24 hours"],
];

const PRIORITIES = ["emergency", "high", "medium", "low"];

/** An answer changes neither priority nor number, so it moves no card. */
const rank = (alarm) => PRIORITIES.indexOf(word(alarm.priority));
const byUrgency = (a, b) => rank(a) - rank(b) || naturally(a.name, b.name);

export function AlarmsPage({ status }) {
  const { alarms, moreAlarms, cameras, boards, now } = status;
  const troubles = Object.entries(status.health).map(([name, state]) => ({ name, state }));
  return html`
    <div class="page narrow">
      <div class="row fields">
        <${Field} label="Your name, for the record" defaultValue=${person()} maxLength="200"
          onInput=${(event) => localStorage.setItem("person", event.target.value.trim())} />
        <div class="grow" />
        <${Button} action=${() => change("TestLamps")}>Test the lamps<//>
        <${Button} action=${testWebhooks}>Test the webhooks<//>
        <${Exports} table="alarms" />
      </div>
      ${alarms.toSorted(byUrgency).map((alarm, place) => html`<${AlarmCard} key=${alarm.name} ...${{ alarm, place, now }} />`)}
      ${!alarms.length && html`<p class="card empty">✓ There are no open alarms.</p>`}
      ${moreAlarms > 0 && html`<p class="muted">And ${count(moreAlarms, "alarm")} more, which the exports hold.</p>`}
      <div class="tiles">
        <${Equipment} title="Camera" entries=${cameras} sound="seeing"
          none="No camera has reported, so nothing is being watched." />
        <${Equipment} title="Board" entries=${boards} sound="answering" none="No alarm board is connected." />
        <${Equipment} title="Scheduler" entries=${troubles} none="✓ Every part of the scheduler works." />
      </div>
    </div>`;
}

function AlarmCard({ alarm, place, now }) {
  const { name, shelf } = alarm;
  const disabled = !useSettled(`${place} ${answerKey(alarm)}`);
  const button = (label, action, kind = "") =>
    html`<${Button} key=${label} class=${kind} ...${{ action, disabled }}>${label}<//>`;
  const notes = [
    name,
    `${word(alarm.priority)} priority`,
    `raised ${moment(fromApi(alarm.raiseTime), true)}`,
    alarm.escalations && `escalated ${count(alarm.escalations, "time")}`,
    alarm.occurrences > 1 && `seen ${count(alarm.occurrences, "time")}`,
    alarm.group && `grouped with ${alarm.group}`,
    alarm.stopsStation && `stops ${alarm.resource} until the reset`,
  ];
  const shelved = shelf && `shelved by ${shelf.person} until ${moment(fromApi(shelf.endTime))}: ${shelf.reason}`;
  return html`
    <section class="card stack" aria-label=${name}>
      <h2 class=${alarm.unanswered ? "bad" : ""}>${alarm.unanswered && "⚠ "}${sentence(alarm)}</h2>
      <p>${joined([stateOf(alarm), shelved], "; ")}</p>
      <p class="muted">${joined(notes)}</p>
      <div class="row">
        ${canAcknowledge(alarm) && button("Acknowledge", () => answer("Acknowledge", alarm), "primary")}
        ${alarm.needsLook && button("It has failed", () => answer("Verify", alarm))}
        ${shelf ? button("Unshelve", () => change("UnshelveAlarm", { name })) : button("Shelve…", () => shelve(alarm, now))}
        ${!alarm.lasting && button("Reset", () => reset(alarm))}
      </div>
    </section>`;
}

function shelve(alarm, now) {
  openDialog({
    title: `Shelve ${alarm.name}`,
    content: html`
      <p>It will light no lamp and make no sound.</p>
      <${Field} label="Reason" name="reason" required maxLength="1000" />
      <${Choice} label="For" name="seconds" options=${SHELF_TIMES} initial=${3600} />`,
    action: "Shelve",
    submit: ({ reason, seconds }) => answer("Shelve", alarm, { reason, endTime: toApi(now + Number(seconds)) }),
  });
}

async function testWebhooks() {
  const { failures = {} } = await change("TestWebhooks");
  const results = Object.entries(failures).map(([name, cause]) => `${name}: ${cause || "delivered"}`);
  toast(results.join("; ") || "The site has no webhook.");
}

function retire(camera) {
  openDialog({
    title: `Retire the camera ${camera}?`,
    content: html`<p>It is forgotten, and its faults are closed. It comes back if its watch starts again.</p>`,
    action: "Retire",
    submit: () => change("RetireCamera", { camera, person: person() }),
  });
}

function Equipment({ title, entries, sound, none }) {
  if (!entries.length) return html`<p class="card muted">${none}</p>`;
  const row = ({ name, state, retirable }) => [
    name,
    state === sound ? good(state) : bad(state),
    retirable && html`<${Button} action=${() => retire(name)}>Retire…<//>`,
  ];
  return html`<div class="card"><${Table} headings=${[title, "State", ""]} items=${entries} row=${row} /></div>`;
}
