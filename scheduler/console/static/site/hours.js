// The site's time zone and its calendars.

import { openDialog } from "../lib/dialog.js";
import { DraftField } from "../lib/forms.js";
import { html } from "../lib/widgets.js";
import { count, joined } from "../lib/words.js";
import { DatedHours } from "./dated.js";
import { AddButton, askToRemove, byName, EntryTable, openEntry, RowButtons, saveSite, withEntry } from "./entries.js";
import { newShift, ShiftFields, shiftDraft, shiftText, Week } from "./shifts.js";

export const browserZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

export const ZoneField = ({ draft }) =>
  html`<${DraftField} label="Time zone" of=${draft} name="timezone" required suggestions=${Intl.supportedValuesOf("timeZone")} />`;

/** The options of a `Choice` of calendar. */
export const calendarOptions = (site, none) => [["", none], ...byName(site.calendars).map(([name]) => name)];

export function Hours({ site, outline, now }) {
  const users = (name) =>
    [
      [site.resources, "machine"],
      [site.operators, "operator"],
    ].map(([entries, noun]) => {
      const number = Object.values(entries ?? {}).filter((entry) => entry.calendar === name).length;
      return number > 0 && count(number, noun);
    });
  const row = ([name, calendar]) => [
    name,
    calendar.shifts.map((text) => html`<div class="whole">${text}</div>`),
    html`<${Week} shifts=${calendar.shifts.map((text) => outline.shifts[text])} />`,
    joined([...users(name), site.defaultCalendar === name && "new machines"], ", "),
    html`<${RowButtons} name=${name} edit=${() => editCalendar(outline, name, calendar)}
      remove=${() => removeCalendar(name, calendar)} />`,
  ];
  return html`
    <section class="card row">
      <h2>Time zone</h2>
      <p class="title">${site.timezone ?? "UTC"}</p>
      <${AddButton} action=${() => editZone(site)}>Change the zone<//>
    </section>
    <${EntryTable} title="Shifts" headings=${["Calendar", "Shifts", "Week", "Worked by"]} items=${byName(site.calendars)} row=${row}
      empty="There is no calendar, so every machine works round the clock."
      buttons=${html`<${AddButton} action=${() => editCalendar(outline)}>Add a calendar<//>`} />
    <${DatedHours} site=${site} now=${now} />`;
}

function editZone(site) {
  const draft = { timezone: site.timezone ?? browserZone() };
  openDialog({
    title: "Change the time zone",
    content: html`
      <${ZoneField} draft=${draft} />
      <p class="muted">Shifts keep their hours on the clock. Due times keep their moment, so they will read differently.</p>`,
    action: "Save",
    submit: () => saveSite(`Set the time zone to ${draft.timezone}`, () => draft),
  });
}

function editCalendar(outline, name, was) {
  const shifts = was?.shifts.map((text) => shiftDraft(outline.shifts[text])) ?? [newShift()];
  openEntry({
    noun: "calendar",
    name,
    fields: html`<${ShiftFields} shifts=${shifts} />`,
    save: (site, name) => ({
      calendars: withEntry(site.calendars, name, was, { ...was, shifts: shifts.map(shiftText) }),
    }),
  });
}

function removeCalendar(name, was) {
  askToRemove(`the calendar ${name}`, (site) => {
    const users = [...byName(site.resources), ...byName(site.operators)].filter(([, entry]) => entry.calendar === name);
    if (users.length) throw new Error(`${users[0][0]} works these hours. Give it others first.`);
    const defaultCalendar = site.defaultCalendar === name ? "" : site.defaultCalendar;
    return { calendars: withEntry(site.calendars, name, was), defaultCalendar };
  });
}
