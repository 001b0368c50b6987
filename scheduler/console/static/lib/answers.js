// Answering alarms, and the strip that shows the most pressing one on every page.

import { may } from "./access.js";
import { change } from "./api.js";
import { openDialog } from "./dialog.js";
import { useSettled } from "./hooks.js";
import { fromApi } from "./time.js";
import { Button, html } from "./widgets.js";
import { capital, count, joined, word } from "./words.js";

const BLIND = ["camera_blind", "camera_silent"];
const LINGER_S = 60;
const STATES = { suspected: "Suspected", confirmed: "Confirmed", returned: "Back to normal" };

export const person = () => localStorage.getItem("person") ?? "";

export const answer = (verb, alarm, more = {}) =>
  change(`${verb}Alarm`, { name: alarm.name, person: person(), ...more });

export const sentence = (alarm) =>
  alarm.rule ? `${alarm.text} (${joined([alarm.resource, `camera ${alarm.camera}`], ", ")})` : alarm.text;

export const stateOf = (alarm) =>
  joined([STATES[word(alarm.state)], alarm.acknowledgeTime && `acknowledged by ${alarm.acknowledger}`], ", ");

export const canAcknowledge = (alarm) => Boolean(alarm.confirmTime && !alarm.acknowledgeTime);

/** Differs whenever the alarm's buttons do, or what they would answer. */
export const answerKey = (alarm) =>
  [alarm.name, alarm.state, alarm.occurrences, alarm.acknowledgeTime, alarm.needsLook, alarm.shelf?.endTime].join();

export async function reset(alarm) {
  try {
    await answer("Reset", alarm);
  } catch (refusal) {
    if (refusal.details.field !== "force") throw refusal;
    openDialog({
      title: `Reset ${alarm.name} anyway?`,
      content: html`<p>${sentence(alarm)}</p><p>${capital(alarm.objection || refusal.message)}. Reset it only if somebody has looked.</p>`,
      action: "Reset anyway",
      submit: () => answer("Reset", alarm, { force: true }),
    });
  }
}

/** Says which cameras are blind for as long as they are, even if their alarms are shelved or behind others. */
function Blindness({ alarms }) {
  const cameras = [
    ...new Set(alarms.filter((alarm) => alarm.lasting && BLIND.includes(alarm.kind)).map((alarm) => alarm.camera)),
  ];
  if (!cameras.length) return null;
  return html`<p id="blindness" class="banner notice">! Not watching: camera ${cameras.join(", ")}</p>`;
}

/** What is back to normal and acknowledged soon leaves the strip, and waits for its reset on the page of alarms. */
function isOver(alarm, now) {
  const since = Math.max(fromApi(alarm.returnTime), fromApi(alarm.acknowledgeTime));
  return !alarm.stopsStation && now - since > LINGER_S;
}

export function AlarmStrip({ status }) {
  const shown = status.alarms.filter(
    (alarm) => !alarm.shelf && (alarm.confirmTime || alarm.state === "STATE_SUSPECTED") && !isOver(alarm, status.now),
  );
  const [first] = shown;
  const key = first && answerKey(first);
  const disabled = !useSettled(key);
  const blindness = html`<${Blindness} alarms=${status.alarms.filter((alarm) => alarm !== first)} />`;
  if (!first) return blindness;
  const [label, action] = canAcknowledge(first)
    ? ["Acknowledge", () => answer("Acknowledge", first)]
    : ["Reset", first.state === "STATE_RETURNED" && (() => reset(first))];
  const total = count(shown.length + status.moreAlarms, "alarm");
  return html`
    <div id="alarm-strip" class=${first.unanswered ? "banner unanswered" : "banner"} role="alert">
      <span>⚠ ${first.unanswered ? "Alarm" : stateOf(first)}: ${sentence(first)} <small>${first.name}</small></span>
      ${action && may(`${label}Alarm`) && html`<${Button} key=${key} action=${action} disabled=${disabled}>${label}<//>`}
      ${may("ListAlarms") ? html`<a href="#alarms">${total}</a>` : shown.length > 1 && total}
    </div>
    ${blindness}`;
}
