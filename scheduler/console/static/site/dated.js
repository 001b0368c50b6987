// Holidays and overtime: the dated hours of calendars, machines and operators, in one list.

import { openDialog } from "../lib/dialog.js";
import { day, fromWall, toInput } from "../lib/time.js";
import { Check, Choice, Field, html } from "../lib/widgets.js";
import { count } from "../lib/words.js";
import { useState } from "../vendor/hooks.js";
import { AddButton, askToRemove, byName, EntryTable, own, RowButtons, saveSite } from "./entries.js";

const OWNERS = { calendars: "Calendar", resources: "Machine", operators: "Operator" };
const KINDS = { closed: "Closed", extra: "Overtime" };
const DATE = /\d{4}-\d\d-\d\d/g;

const dayOf = (date) => `${day(fromWall(Date.parse(`${date}T12:00Z`) / 1000))} ${date.slice(0, 4)}`;
const readable = (text) => text.replace(DATE, dayOf).replace("..", " to ");

function ownersIn(site) {
  return Object.entries(OWNERS).flatMap(([collection, noun]) =>
    byName(site[collection]).map(([name, entry]) => ({ collection, name, entry, label: `${noun} ${name}` })),
  );
}

/** The collections of the site, once `edit` has changed one kind of hours of each of the owners. */
function withHours(site, owners, kind, edit) {
  const changed = {};
  for (const { collection, name } of owners) {
    const entry = own(site[collection], name);
    if (!entry) throw new Error(`Somebody has removed ${name} meanwhile.`);
    const hours = [...new Set(edit(entry[kind] ?? []))].sort();
    changed[collection] = { ...(changed[collection] ?? site[collection]), [name]: { ...entry, [kind]: hours } };
  }
  return changed;
}

export function DatedHours({ site, now }) {
  const [showsPast, setShowsPast] = useState(false);
  const [owners, today] = [ownersIn(site), toInput(now).slice(0, 10)];
  const all = owners
    .flatMap((owner) =>
      Object.keys(KINDS).flatMap((kind) => (owner.entry[kind] ?? []).map((text) => ({ owner, kind, text }))),
    )
    .sort((a, b) => a.text.localeCompare(b.text));
  const coming = all.filter(({ text }) => (text.match(DATE)?.at(-1) ?? today) >= today);
  const row = ([when, { owner, kind, text }]) => {
    const remove = () =>
      askToRemove(`${when} from ${owner.name}`, (latest) =>
        withHours(latest, [owner], kind, (hours) => hours.filter((other) => other !== text)),
      );
    return [when, KINDS[kind], owner.label, html`<${RowButtons} name="${when} of ${owner.name}" remove=${remove} />`];
  };
  const buttons = html`
    <${AddButton} action=${() => addHours(owners, "closed", today)}>Add a holiday<//>
    <${AddButton} action=${() => addHours(owners, "extra", today)}>Add overtime<//>`;
  const past = all.length - coming.length;
  return html`
    <${EntryTable} title="Holidays and overtime" headings=${["When", "What", "For"]} row=${row} empty="None is coming."
      items=${(showsPast ? all : coming).map((hours) => [readable(hours.text), hours])} buttons=${owners.length > 0 && buttons}>
      ${past > 0 && html`<${Check} label="Show ${count(past, "past date")}" onChange=${() => setShowsPast(!showsPast)} />`}
    <//>`;
}

function addHours(owners, kind, today) {
  const isExtra = kind === "extra";
  const calendars = owners.filter((owner) => owner.collection === "calendars");
  const options = [
    ...(calendars.length > 1 ? [["all", "Every calendar"]] : []),
    ...owners.map((owner, index) => [index, owner.label]),
  ];
  const content = html`
    <div class="row fields">
      <${Choice} label="For" name="owner" options=${options} />
      <${Field} label="Day" name="first" type="date" defaultValue=${today} required />
      ${!isExtra && html`<${Field} label="Last day, if several" name="last" type="date" />`}
    </div>
    <div class="row fields">
      <${Field} label="From" name="start" type="time" required=${isExtra} />
      <${Field} label="To" name="end" type="time" required=${isExtra} />
    </div>
    <p class="muted">
      ${isExtra ? "Work that needs an operator goes on only if one is there too." : "Leave the times empty for whole days."}
    </p>`;
  function submit({ owner, ...when }) {
    const text = hoursText(when);
    const chosen = owner === "all" ? calendars : [owners[owner]];
    return saveSite(`${KINDS[kind]}: ${readable(text)}`, (site) =>
      withHours(site, chosen, kind, (hours) => [...hours, text]),
    );
  }
  openDialog({ title: isExtra ? "Add overtime" : "Add a holiday", content, action: "Save", submit });
}

/** @param {Record<string, string>} fields */
function hoursText({ first, last, start, end }) {
  if (Boolean(start) !== Boolean(end)) throw new Error("Give both times, or neither.");
  if (last && last < first) throw new Error("The last day is before the first.");
  if (!last || last === first) return start ? `${first} ${start}-${end}` : first;
  return start ? `${first} ${start}..${last} ${end}` : `${first}..${last}`;
}
