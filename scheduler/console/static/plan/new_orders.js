// Orders that are typed in: a rush order, and a quote. Each names a part, or lists its operations.

import { call, read } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { DraftField, Rows } from "../lib/forms.js";
import { toInput } from "../lib/time.js";
import { Check, Choice, Field, html } from "../lib/widgets.js";
import { naturally } from "../lib/words.js";
import { useState } from "../vendor/hooks.js";
import { showPreview, TimeField, timeOf, tryDialog, tryScenario } from "./scenarios.js";

const COLUMNS = ["operation", "resources", "duration"];
const PROBABILITIES = ["50", "80", "90", "95"].map((number) => [number, `${number}%`]);

export async function rushOrder(chart, now) {
  const [work, due] = [await newWork(chart), now + 8 * 3600];
  const content = html`
    <div class="row">
      <${Field} label="Job" name="id" required maxLength="200" />
      <${TimeField} label="Due" name="due" time=${due} required />
      <${Field} label="Weight" name="weight" type="number" min="0" step="any" defaultValue="10" required />
    </div>
    <${WorkFields} work=${work} />`;
  tryDialog("Rush order", content, async (values) => {
    const jobId = freeId(chart, values.id);
    const job = {
      ...(await definitionOf(work, values)),
      dueTime: timeOf(values.due, due),
      weight: Number(values.weight),
    };
    return tryScenario(`Add the order ${jobId}`, { changes: [{ create: { jobId, job } }] });
  });
}

export async function quote(chart, now) {
  const work = await newWork(chart);
  const content = html`
    <${WorkFields} work=${work} />
    <div class="row">
      <${Field} label="Job" name="id" required maxLength="200" size="16" defaultValue=${suggestedId(chart, now)} />
      <${TimeField} label="Wanted by, if known" name="due" />
      <${Choice} label="The date is to hold with" name="probability" options=${PROBABILITIES} initial="80" />
    </div>
    <${Check} label="It may make other jobs late" name="displace" />`;
  async function submit(values) {
    const id = freeId(chart, values.id);
    const job = { name: `jobs/${id}`, ...(await definitionOf(work, values)), dueTime: timeOf(values.due) };
    const request = { job, probability: values.probability / 100, displace: "displace" in values };
    showPreview({ title: `Take the order ${id}`, action: "Take it and promise" }, await call("QuoteJob", request));
  }
  openDialog({ title: "Quote an order", content, action: "Get the date", submit });
}

function suggestedId(chart, now) {
  const [stem, taken] = [
    `Q${toInput(now).slice(2, 10).replaceAll("-", "")}`,
    new Set(chart.bars.map((bar) => bar.job)),
  ];
  let number = 1;
  while (taken.has(`${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}

function freeId(chart, typed) {
  const id = typed.trim();
  const twin = chart.bars.find((bar) => bar.job.toLowerCase() === id.toLowerCase());
  if (twin) throw new Error(`There is a job ${twin.job} already.`);
  return id;
}

/** What `WorkFields` offers, and the rows that it fills. */
async function newWork(chart) {
  const { routings = {} } = await call("GetSite");
  const resources = chart.rows.filter((row) => !row.isOperator).map((row) => row.name);
  return { parts: Object.keys(routings).sort(naturally), resources, rows: [{}] };
}

function WorkFields({ work: { parts, resources, rows } }) {
  const [isTyped, setTyped] = useState(!parts.length);
  const row = (step) => html`
    <${DraftField} label="Operation" of=${step} name="operation" required=${step === rows[0]} size="10" />
    <${DraftField} label="Resources" of=${step} name="resources" required=${step === rows[0]} size="14" suggestions=${resources}
      placeholder="cell-1|cell-2" />
    <${DraftField} label="Duration" of=${step} name="duration" required=${step === rows[0]} size="10" placeholder="90 or 1h30m" />`;
  const ofPart = html`
    <div class="row">
      <${Field} label="Part" name="part" required suggestions=${parts} autocomplete="off" />
      <${Field} label="Quantity" name="quantity" type="number" min="0" step="any" required />
    </div>`;
  const other = html`<${Check} label="It has no routing: type its operations" onChange=${() => setTyped(!isTyped)} />`;
  const hint = html`<p class="muted">With a <a href="#site?part=routings">routing</a>, a part and a quantity are enough.</p>`;
  return html`${isTyped ? html`<${Rows} items=${rows} row=${row} noun="operation" />` : ofPart}${parts.length ? other : hint}`;
}

/** The server reads typed rows as it reads a file, so that the same spellings work. */
async function definitionOf({ parts, rows }, { id, part, quantity }) {
  if (part !== undefined) {
    const alike = parts.filter((name) => name.toLowerCase() === part.trim().toLowerCase());
    return { part: alike.length === 1 ? alike[0] : part.trim(), quantity: Number(quantity) };
  }
  const filled = rows.map((row) => COLUMNS.map((column) => row[column] ?? "")).filter((cells) => cells.some(Boolean));
  const table = [["job", ...COLUMNS], ...filled.map((cells) => [id, ...cells])];
  const body = table.map((row) => row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",")).join("\n");
  try {
    return { operations: (await read("order", { method: "POST", body })).operations };
  } catch (refusal) {
    throw refusal.details.faults ? new Error(refusal.details.faults.map((fault) => fault.cause).join("\n")) : refusal;
  }
}
