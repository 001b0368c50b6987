// The site's machines and their setups.

import { openDialog } from "../lib/dialog.js";
import { choosing, DraftCheck, DraftField } from "../lib/forms.js";
import { Choice, html } from "../lib/widgets.js";
import { count, joined, percent } from "../lib/words.js";
import {
  AddButton,
  askToRemove,
  byName,
  EntryTable,
  openEntry,
  own,
  RowButtons,
  saveSite,
  withEntry,
} from "./entries.js";
import { calendarOptions } from "./hours.js";

const ALWAYS = "Round the clock";

/** While a site lists no machine, it has those that its orders name. Listing one has to list them all. */
export function machinesOf(site, { unlisted }) {
  return site.resources ?? Object.fromEntries(unlisted.map((name) => [name, { calendar: site.defaultCalendar }]));
}

export function Machines({ site, outline }) {
  const withMachine = (latest, ...change) => ({ resources: withEntry(machinesOf(latest, outline), ...change) });

  function edit(name, was) {
    const draft = { calendar: was ? undefined : (site.defaultCalendar ?? byName(site.calendars)[0]?.[0]), ...was };
    const fields = html`
      <div class="row fields">
        <${Choice} label="Hours" options=${calendarOptions(site, ALWAYS)} ...${choosing(draft, "calendar")} />
        <${DraftField} label="Capacity" of=${draft} name="capacity" as="number" min="1" step="1" placeholder="1" />
        <${DraftField} label="Speed" of=${draft} name="speed" as="number" placeholder="1" />
      </div>
      <${DraftCheck} of=${draft} name="batch" label="Works in batches, as an oven does" />
      <p class="muted">The capacity is how many operations it runs at once. At a speed of 0.8, an hour's work takes 75 minutes.</p>`;
    openEntry({ noun: "machine", name, fields, save: (latest, name) => withMachine(latest, name, was, draft) });
  }

  const row = ([name, machine]) => [
    name,
    machine.calendar ?? ALWAYS,
    joined([String(machine.capacity ?? 1), machine.batch && "in batches"], ", "),
    percent(machine.speed ?? 1),
    joined(
      [machine.setups && count(machine.setups.length, "setup"), machine.camera && `camera ${machine.camera}`],
      ", ",
    ),
    html`<${RowButtons} name=${name} edit=${() => edit(name, machine)}
      remove=${() => askToRemove(`the machine ${name}`, (latest) => withMachine(latest, name, machine))} />`,
  ];
  return html`
    <${EntryTable} title="Machines" headings=${["Name", "Hours", "Capacity", "Speed", "Has"]}
      items=${byName(machinesOf(site, outline))} row=${row} empty="While none is listed, the orders may name any machine."
      buttons=${html`<${AddButton} action=${() => edit()}>Add a machine<//>`} />`;
}

export function Setups({ site, outline }) {
  const machines = byName(machinesOf(site, outline));
  const setups = machines.flatMap(([name, machine]) => (machine.setups ?? []).map((setup) => [name, setup]));
  const families = [...new Set(["*", ...setups.flatMap(([, { from, to }]) => [from, to])])];

  /** The machines, with one setup of one of them taken out and another put in. */
  function withSetup(latest, name, was, added = /** @type {any[]} */ ([])) {
    const resources = machinesOf(latest, outline);
    const machine = own(resources, name);
    const kept = (machine?.setups ?? []).filter(({ from, to }) => from !== was?.from || to !== was?.to);
    return { resources: { ...resources, [name]: { ...machine, setups: [...kept, ...added] } } };
  }

  function edit(name, was) {
    const draft = { minutes: was && 0, ...was };
    const family = (label, key) =>
      html`<${DraftField} label=${label} of=${draft} name=${key} size="12" required suggestions=${families} />`;
    const content = html`
      <div class="row fields">
        <${Choice} label="Machine" name="machine" options=${name ? [name] : machines.map(([other]) => other)} />
        ${family("From family", "from")}${family("To family", "to")}
        <${DraftField} label="Minutes" of=${draft} name="minutes" as="number" required />
      </div>
      <p class="muted">A * stands for any other family.</p>`;
    const submit = ({ machine }) =>
      saveSite(`Set a setup of ${machine}`, (latest) => withSetup(latest, machine, was, [draft]));
    openDialog({ title: was ? "Change the setup" : "Add a setup", content, action: "Save", submit });
  }

  const row = ([name, setup]) => {
    const what = `the setup of ${name} from ${setup.from} to ${setup.to}`;
    const remove = () => askToRemove(what, (latest) => withSetup(latest, name, setup));
    const buttons = html`<${RowButtons} name=${what} edit=${() => edit(name, setup)} remove=${remove} />`;
    return [name, ...[setup.from, setup.to].map((one) => (one === "*" ? "any" : one)), setup.minutes ?? 0, buttons];
  };
  return html`
    <${EntryTable} title="Setups" headings=${["Machine", "From family", "To family", "Minutes"]} items=${setups} row=${row}
      empty="No machine needs time to change between families of work."
      buttons=${machines.length > 0 && html`<${AddButton} action=${() => edit()}>Add a setup<//>`} />`;
}
