// What an import would change, or has changed: job by job, and field by field.

import { deadline } from "../lib/time.js";
import { Button, bad, Check, good, html, List, Table } from "../lib/widgets.js";
import { count, joined, naturally } from "../lib/words.js";

const OUTCOMES = {
  created: "New",
  changed: "Changed",
  unchanged: "Unchanged",
  skipped: "Left alone, as cancelled or closed",
};

/** `confirm` imports the file, and is absent once that is done. `sync` is how many missing jobs are to be cancelled. */
export function Summary({ answer, confirm, sync, setSync }) {
  const { outcomes, jobs, note, remarks, changesSite, differences, moreDifferences, missing } = answer;
  const kinds = Object.keys(OUTCOMES).filter((kind) => outcomes[kind]);
  const rows = kinds.flatMap((kind) => outcomes[kind].sort(naturally).map((name) => [name, kind]));
  const changes = outcomes.created || outcomes.changed || changesSite || sync > 0;
  const row = ([name, kind]) => {
    const { operations, quantity, part, due } = jobs[name];
    return [name, OUTCOMES[kind], operations.join(", "), joined([quantity, part], " × "), deadline(due)];
  };
  return html`
    <h2>${confirm ? `This would change${changes ? "" : " nothing"}` : good("Imported")}</h2>
    <p>${kinds.map((kind) => `${OUTCOMES[kind]}: ${count(outcomes[kind].length, "job")}.`).join(" ")}</p>
    ${note && html`<p class="card notice lines">${note}</p>`}
    <${List} items=${remarks} line=${(text) => html`<p>${text}</p>`} />
    <${Table} headings=${["Job", "Outcome", "Operations", "Pieces", "Due"]} items=${rows} row=${row} limit=${12} />
    ${
      differences.length > 0 &&
      html`
      <h2>Changed values: ${differences.length.toLocaleString("en")}${moreDifferences && " or more"}</h2>
      <${Table} headings=${["Job", "Operation", "Value", "Before", "After"]} items=${differences} row=${differenceRow} limit=${12} />`
    }
    ${missing.length > 0 && html`<${Missing} ...${{ missing, sync, setSync }} isDone=${!confirm} />`}
    <div class="row">
      ${confirm ? changes && html`<${Button} class="primary" action=${confirm}>Import<//>` : html`<a href="#plan">See the plan</a>`}
    </div>`;
}

function differenceRow({ job, operation, field, before, after }) {
  if (field === "operation") return [job, operation, after ? "added" : "removed", "", ""];
  return [job, operation, field, before ?? "none", after ?? "none"];
}

function Missing({ missing, sync, setSync, isDone }) {
  const name = ([job, isRunning]) => html`<span>${isRunning && !isDone ? bad(`${job} (running)`) : job}</span>`;
  const title = isDone && sync ? "Cancelled, as missing from the file" : "Open, and missing from the file";
  return html`
    <h2>${title}: ${missing.length.toLocaleString("en")}</h2>
    <div class="row"><${List} items=${missing.toSorted(([a], [b]) => naturally(a, b))} line=${name} /></div>
    ${!isDone && html`<${Check} label="Cancel them: the file lists all open orders" checked=${sync > 0} onChange=${() => setSync(sync ? 0 : missing.length)} />`}`;
}
