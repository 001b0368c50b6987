// A calendar's weekly shifts: as fields, as the site's text, and as a picture of the week.

import { DraftField, Rows } from "../lib/forms.js";
import { Check, html } from "../lib/widgets.js";

const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const DAY_MINUTES = 1440;
const WEEK_MINUTES = 7 * DAY_MINUTES;

const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");
const clockOf = (minutes) => `${twoDigits((minutes / 60) % 24)}:${twoDigits(minutes % 60)}`;

/** A shift as its fields hold it. Monday is day 0. */
export const newShift = (start = "08:00", end = "16:00", days = [0, 1, 2, 3, 4]) => ({
  days: new Set(days),
  start,
  end,
});

/** From the server's reading of a shift's text. */
export const shiftDraft = ({ days, start, end }) => newShift(clockOf(start), clockOf(end), days);

export function shiftText({ days, start, end }) {
  if (!days.size) throw new Error(`Choose the days of the shift from ${start}.`);
  const runs = [];
  for (const [day, name] of DAYS.entries()) {
    if (!days.has(day)) continue;
    if (days.has(day - 1)) runs.at(-1)[1] = name;
    else runs.push([name]);
  }
  return `${runs.map((run) => run.join("-"))} ${start}-${end === "00:00" ? "24:00" : end}`;
}

export function ShiftFields({ shifts }) {
  const check = (days) => (name, day) =>
    html`<${Check} label=${name} defaultChecked=${days.has(day)}
      onChange=${({ target }) => (target.checked ? days.add(day) : days.delete(day))} />`;
  const row = (shift) => html`
    <div class="row days">${DAYS.map(check(shift.days))}</div>
    <${DraftField} label="From" of=${shift} name="start" type="time" required />
    <${DraftField} label="To" of=${shift} name="end" type="time" required />`;
  const next = () => newShift(shifts.at(-1).end, "", [...shifts.at(-1).days]);
  return html`
    <${Rows} items=${shifts} row=${row} noun="shift" create=${next} kind="row fields boxed" />
    <p class="muted">For a break, give two shifts. One that ends before it begins runs into the next day.</p>`;
}

/** The open minutes of a week from Monday, as ordered pairs that do not overlap. */
function openSpans(shifts) {
  const spans = shifts
    .flatMap(({ days, start, end }) => days.map((day) => [day * DAY_MINUTES + start, day * DAY_MINUTES + end]))
    .flatMap(([from, to]) => [
      [from, Math.min(to, WEEK_MINUTES)],
      [0, to - WEEK_MINUTES],
    ])
    .filter(([from, to]) => from < to)
    .sort((a, b) => a[0] - b[0]);
  const merged = [];
  for (const [from, to] of spans) {
    const last = merged.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else merged.push([from, to]);
  }
  return merged;
}

export function Week({ shifts }) {
  const spans = openSpans(shifts);
  const hours = spans.reduce((sum, [from, to]) => sum + to - from, 0) / 60;
  const share = (minutes) => `${(100 * minutes) / WEEK_MINUTES}%`;
  return html`
    <div class="week" aria-hidden="true">
      ${DAYS.map((name) => html`<span>${name}</span>`)}
      ${spans.map(([from, to]) => html`<i style=${{ left: share(from), width: share(to - from) }} />`)}
    </div>
    <small class="muted">${+hours.toFixed(2)} h a week</small>`;
}
