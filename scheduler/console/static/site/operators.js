// The site's operators and their skills.

import { choosing, DraftField } from "../lib/forms.js";
import { Choice, html } from "../lib/widgets.js";
import { AddButton, askToRemove, byName, EntryTable, openEntry, RowButtons, withEntry } from "./entries.js";
import { calendarOptions } from "./hours.js";

const ALWAYS = "Always present";

export const skillsOf = (site) => [...new Set(byName(site.operators).flatMap(([, { skills = [] }]) => skills))];

export function Operators({ site }) {
  const withOperator = (latest, ...change) => ({ operators: withEntry(latest.operators, ...change) });

  function edit(name, was) {
    const draft = { calendar: was ? undefined : (site.defaultCalendar ?? byName(site.calendars)[0]?.[0]), ...was };
    const fields = html`
      <div class="row fields">
        <${DraftField} label="Skills, with commas" of=${draft} name="skills" as="list" suggestions=${skillsOf(site)} />
        <${Choice} label="Hours" options=${calendarOptions(site, ALWAYS)} ...${choosing(draft, "calendar")} />
      </div>
      <p class="muted">Name a post, such as welder-early, and not a person.</p>`;
    openEntry({ noun: "operator", name, fields, save: (latest, name) => withOperator(latest, name, was, draft) });
  }

  const row = ([name, operator]) => [
    name,
    operator.skills?.join(", "),
    operator.calendar ?? ALWAYS,
    html`<${RowButtons} name=${name} edit=${() => edit(name, operator)}
      remove=${() => askToRemove(`the operator ${name}`, (latest) => withOperator(latest, name, operator))} />`,
  ];
  return html`
    <${EntryTable} title="Operators" headings=${["Post", "Skills", "Hours"]} items=${byName(site.operators)} row=${row}
      empty="Only an operation that names a skill needs an operator."
      buttons=${html`<${AddButton} action=${() => edit()}>Add an operator<//>`} />`;
}
