// Taking machines, shifts, holidays, skills, setups or routings from a table.

import { read } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { Check, Choice, Field, html } from "../lib/widgets.js";
import { capital } from "../lib/words.js";
import { faultText } from "../orders/faults.js";
import { DATES, DECIMALS } from "../orders/reading.js";
import { saveSite } from "./entries.js";

export function uploadTable() {
  const content = html`
    <p>
      Its headings say whether it lists machines, shifts, holidays, skills, setups or routings. A workbook may have a sheet for
      ${" "}each. It replaces what the site has for each name in it, and leaves the rest.
    </p>
    <${Field} label="A CSV or xlsx file" name="file" type="file" accept=".csv,.tsv,.txt,.xlsx,.xls,.ods" required />
    <div class="row">
      <${Choice} label="Dates" name="dates" options=${DATES} /><${Choice} label="Decimals" name="decimal" options=${DECIMALS} />
    </div>
    <${Check} label="Add the machines that it names and the site lacks" name="add" />`;
  openDialog({ title: "Upload a table", content, action: "See what changes", submit: preview });
}

async function preview({ file, ...reading }) {
  const query = new URLSearchParams({ name: file.name, ...reading });
  const { fields, etag, changes, note } = await read(`table?${query}`, {
    method: "POST",
    body: await file.arrayBuffer(),
  }).catch((refusal) => {
    throw refusal.details.faults ? new Error(refusal.details.faults.map(faultText).join("\n")) : refusal;
  });
  if (!changes.length) throw new Error("The site has all of this already.");
  function edit(site) {
    if (site.etag !== etag)
      throw new Error("Somebody has changed the site meanwhile. Cancel, and read the file again.");
    return fields;
  }
  openDialog({
    title: `Take ${file.name} into the site`,
    content: html`${note && html`<p class="card notice lines">${note}</p>`}<ul>${changes.map((text) => html`<li>${capital(text)}</li>`)}</ul>`,
    hint: "Nothing has been changed yet.",
    action: "Save",
    submit: () => saveSite(`Take ${file.name} into the site`, edit),
  });
}
