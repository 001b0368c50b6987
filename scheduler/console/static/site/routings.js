// How each part is made.

import { DraftCheck, DraftField, Rows } from "../lib/forms.js";
import { html } from "../lib/widgets.js";
import { joined, needsText } from "../lib/words.js";
import { AddButton, askToRemove, byName, EntryTable, openEntry, RowButtons, withEntry } from "./entries.js";
import { machinesOf } from "./machines.js";
import { skillsOf } from "./operators.js";

function needOf(text) {
  const [, resource, amount = 1] = /^(.*?)(?:\s*\*\s*(\d+))?$/.exec(text.trim()) ?? [];
  return { resource, amount: Number(amount) };
}

const NEEDS = [needsText, (text) => text.split("+").map(needOf)];
const MORE_NUMBERS = {
  attentionPercent: "Attention, %",
  transfer: "Transfer, pieces",
  lots: "Lots",
  lagMinutes: "Least wait, min",
  maxLagMinutes: "Longest wait, min",
};
const WHOLE = ["attentionPercent", "lots"];

export function Routings({ site, outline }) {
  const withRouting = (latest, ...change) => ({ routings: withEntry(latest.routings, ...change) });

  function edit(part, was) {
    const newStep = () => ({ options: [{}] });
    const draft = structuredClone(was) ?? { steps: [newStep()] };
    const names = { machines: byName(machinesOf(site, outline)).map(([name]) => name), skills: skillsOf(site) };
    const fields = html`
      <${Rows} items=${draft.steps} noun="step" create=${newStep} kind="stack boxed"
        row=${(step) => html`<${StepFields} step=${step} ...${names} />`} />
      <p class="muted">Orders that are in the plan keep the steps that they have.</p>`;
    const save = (latest, name) => withRouting(latest, name, was, draft);
    openEntry({ noun: "routing", label: "Part", name: part, fields, save });
  }

  const row = ([part, routing]) => [
    part,
    routing.steps.map((step) => html`<div>${stepText(step)}</div>`),
    html`<${RowButtons} name=${part} edit=${() => edit(part, routing)}
      remove=${() => askToRemove(`the routing of ${part}`, (latest) => withRouting(latest, part, routing))} />`,
  ];
  return html`
    <${EntryTable} title="Routings" headings=${["Part", "Steps, with their times for a piece"]} items=${byName(site.routings)}
      row=${row} empty="With a routing, an order or a quote needs only a part and a quantity."
      buttons=${html`<${AddButton} action=${() => edit()}>Add a routing<//>`} />`;
}

function stepText({ operation, options }) {
  const minutes = (number = 0) => `${+number.toPrecision(3)} min`;
  const way = ({ resource, needs, minutes: piece, setupMinutes }) =>
    joined(
      [
        joined([resource, needsText(needs)], "+"),
        minutes(piece),
        setupMinutes && `after ${minutes(setupMinutes)} of setup`,
      ],
      " ",
    );
  return `${operation}: ${options.map(way).join(", or ")}`;
}

function StepFields({ step, machines, skills }) {
  const field = (label, name, more) =>
    html`<${DraftField} label=${label} of=${step} name=${name} size="10" ...${more} />`;
  const check = (label, name) => html`<${DraftCheck} label=${label} of=${step} name=${name} />`;
  const way = (option) => html`
    <${DraftField} label="Machine" of=${option} name="resource" size="10" required suggestions=${machines} />
    <${DraftField} label="Minutes a piece" of=${Object.assign(option, { minutes: option.minutes ?? (option.resource && 0) })}
      name="minutes" as="number" required />
    <${DraftField} label="Setup, min" of=${option} name="setupMinutes" as="number" />
    <${DraftField} label="Needs" of=${option} name="needs" as=${NEEDS} size="8" placeholder="jig+crew*2" />`;
  const number = ([name, label]) => field(label, name, { as: "number", step: WHOLE.includes(name) ? 1 : "any" });
  return html`
    <div class="row fields">
      ${field("Operation", "operation", { required: true })}${field("Family", "family")}
      ${field("Skill", "skill", { suggestions: skills })}
    </div>
    <${Rows} items=${step.options} row=${way} noun="machine" />
    <details>
      <summary>Overlap, lots, waits and order</summary>
      <div class="row fields">
        ${Object.entries(MORE_NUMBERS).map(number)}${field("After the steps", "after", { as: "list" })}
      </div>
      <div class="row">
        ${check("Follows no step", "independent")}${check("May not pause", "uninterrupted")}
        ${check("Needs its operator for the setup only", "attendsSetup")}
      </div>
    </details>`;
}
