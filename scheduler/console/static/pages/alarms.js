// The open alarms, their history, and the health of cameras, boards and the scheduler.

import { may } from "../lib/access.js";
import { answer, answerKey, canAcknowledge, person, reset, sentence, stateOf } from "../lib/answers.js";
import { change, read } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { useLoad, useSettled } from "../lib/hooks.js";
import { clock, day, fromApi, length, moment, toApi } from "../lib/time.js";
import { toast } from "../lib/toast.js";
import { Button, bad, Check, Choice, Exports, Field, good, html, Table } from "../lib/widgets.js";
import { capital, count, joined, naturally, word } from "../lib/words.js";
import { useState } from "../vendor/hooks.js";

const SHELF_TIMES = [
  [900, "15 minutes"],
  [3600, "1 hour"],
  [28800, "8 hours"],
  [86400, "24 hours"],
];

const PERIODS = [
  [1, "24 hours"],
  [7, "7 days"],
  [30, "30 days"],
  [365, "a year"],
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
      ${may("AcknowledgeAlarm") && html`<${Tools} />`}
      ${alarms.toSorted(byUrgency).map((alarm, place) => html`<${AlarmCard} key=${alarm.name} ...${{ alarm, place, now }} />`)}
      ${!alarms.length && html`<p class="card empty">✓ There are no open alarms.</p>`}
      ${moreAlarms > 0 && html`<p class="muted">And ${count(moreAlarms, "alarm")} more, which the exports hold.</p>`}
      <div class="tiles">
        <${Equipment} title="Camera" entries=${cameras} sound="seeing"
          none="No camera has reported, so nothing is being watched." />
        <${Equipment} title="Board" entries=${boards} sound="answering" none="No alarm board is connected." />
        <${Equipment} title="Scheduler" entries=${troubles} none="✓ Every part of the scheduler works." />
      </div>
      <${History} status=${status} />
    </div>`;
}

const Tools = () => html`
  <div class="row fields">
    <${Field} label="Your name, for the record" defaultValue=${person()} maxLength="200"
      onInput=${(event) => localStorage.setItem("person", event.target.value.trim())} />
    <div class="grow" />
    <${Button} action=${() => change("TestLamps")}>Test the lamps<//>
    <${Button} action=${testWebhooks}>Test the webhooks<//>
  </div>`;

function History({ status }) {
  const [days, setDays] = useState(7);
  const [withSuspicions, setWithSuspicions] = useState(false);
  const path = `alarms?days=${days}${withSuspicions ? "&suspicions" : ""}`;
  const key = [path, status.alarmsRaised, status.unrecorded, ...status.alarms.map(answerKey)].join();
  const { alarms, total } = useLoad(() => read(path), key) ?? {};
  const table = html`<${Table} headings=${["Raised", "Alarm", "What happened"]} items=${alarms} row=${historyRow} limit=${20} />`;
  return html`
    <div class="card stack" id="history">
      <div class="row fields">
        <h2 class="grow">History</h2>
        <${Check} label="Also what was only suspected" onChange=${({ target }) => setWithSuspicions(target.checked)} />
        <${Choice} label="Of the last" options=${PERIODS} initial=${days} onChange=${({ target }) => setDays(Number(target.value))} />
        <${Exports} table="alarms" />
      </div>
      ${alarms && (alarms.length ? table : html`<p class="muted">No alarm was raised in this time.</p>`)}
      ${total > alarms?.length && html`<p class="muted">These are the newest of ${count(total, "alarm")}. The exports hold all.</p>`}
    </div>`;
}

function historyRow(alarm) {
  const { raised, confirmed, steps } = alarm;
  const first = steps.find((step) => step.person);
  const line = (step) => {
    const at = day(step.time) === day(raised) ? clock(step.time, true) : moment(step.time);
    const wait = step === first && confirmed && step.time >= confirmed && `after ${length(step.time - confirmed)}`;
    const what = joined([capital(joined([step.verb, step.person], " by ")), wait], ", ");
    return html`<p class=${step.person ? "" : "muted"}>${at} ${joined([what, step.reason], ": ")}</p>`;
  };
  const isOpen = !steps.some(({ verb }) => ["reset", "closed"].includes(verb));
  const notes = joined([alarm.name, `${word(alarm.priority)} priority`, !confirmed && "never confirmed"]);
  return [
    moment(raised, true),
    html`${sentence(alarm)}<small class="muted">${notes}</small>`,
    html`${steps.map(line)}${isOpen && html`<p>${first ? "Still open" : bad("Not answered yet")}</p>`}`,
  ];
}

function AlarmCard({ alarm, place, now }) {
  const { name, shelf } = alarm;
  const disabled = !useSettled(`${place} ${answerKey(alarm)}`);
  const button = (label, action, kind = "") =>
    may("AcknowledgeAlarm") && html`<${Button} key=${label} class=${kind} ...${{ action, disabled }}>${label}<//>`;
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
    retirable && may("RetireCamera") && html`<${Button} action=${() => retire(name)}>Retire…<//>`,
  ];
  return html`<div class="card"><${Table} headings=${[title, "State", ""]} items=${entries} row=${row} /></div>`;
}
