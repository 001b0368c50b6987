// Uploading orders: a preview of what would change, and then the import.

import { read } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { Choice, Field, html, Table } from "../lib/widgets.js";
import { Faults, Questions } from "../orders/faults.js";
import { ColumnNames, DATES, DECIMALS, LEAVE_OUT, useReading } from "../orders/reading.js";
import { Summary } from "../orders/summary.js";
import { Welcome } from "../site/welcome.js";
import { useMemo, useState } from "../vendor/hooks.js";

const EXAMPLE = [
  ["J-104", "cut", "saw", "20", "2027-03-01 16:00"],
  ["J-104", "weld", "cell-1|cell-2", "1h30m", ""],
];
const OTHERS = [
  ["", "Refuse"],
  ["*", "Ignore"],
];
const STEPS = [
  ["", "As the file shows"],
  ["number", "By their numbers"],
  ["row", "In row order"],
];
export function OrdersPage({ status }) {
  const { reading, setReading } = useReading();
  const [file, setFile] = useState(/** @type {any} */ (undefined));
  const [routings, setRoutings] = useState(/** @type {any} */ (undefined));
  const files = useMemo(() => file && { file, routings }, [file, routings]);
  const setting = (name) => ({ onChange: (event) => setReading({ ...reading, [name]: event.target.value }) });
  const choice = (label, name, options) =>
    html`<${Choice} ...${{ label, options }} value=${reading[name]} ...${setting(name)} />`;
  const setColumns = (columns) => setReading({ ...reading, columns });
  const setSheet = (sheet) => setReading({ ...reading, sheet });
  const learn = (pairs) => setColumns([...new Map([...reading.columns, ...pairs])]);

  return html`
    <div class="page narrow">
      <${Welcome} status=${status} />
      <div class="card stack">
        <h2>Upload orders</h2>
        <div class="row fields">
          <${FileField} label="A CSV or xlsx file of orders" setFile=${setFile} />
          <${FileField} label="Routings, if it names parts that the site lacks" setFile=${setRoutings} />
        </div>
        <div class="row">
          ${choice("Dates", "dates", DATES)}${choice("Decimals", "decimal", DECIMALS)}
          ${choice("Operations", "steps", STEPS)}${choice("Unknown columns", "others", OTHERS)}
          <${Field} key=${reading.sheet} label="Sheet" size="10" defaultValue=${reading.sheet} ...${setting("sheet")} />
        </div>
      </div>
      ${files && html`<${Upload} key=${files} ...${{ files, reading, learn, setSheet }} />`}
      <${ColumnNames} columns=${reading.columns} setColumns=${setColumns} learn=${learn} />
      <div class="card stack">
        <${Table} headings=${["job", "operation", "resources", "duration", "due"]} items=${EXAMPLE} />
        <p class="muted">
          One row is one operation, and the first four columns are required. For a part with a routing, one row of job, part
          ${" "}and quantity is enough. A changed file updates its jobs and keeps their progress.
        </p>
      </div>
    </div>`;
}

function FileField({ label, setFile }) {
  // The bytes are kept, so that the import is of what the preview showed even if the file changes.
  async function choose({ target }) {
    const [chosen] = target.files;
    setFile(chosen && { name: chosen.name, bytes: await chosen.arrayBuffer() });
  }

  // Emptied first, or choosing the same file after mending it would do nothing.
  function empty({ target }) {
    target.value = "";
    setFile(undefined);
  }

  return html`<${Field} label=${label} type="file" accept=".csv,.tsv,.txt,.xlsx,.xls,.ods" onClick=${empty} onChange=${choose} />`;
}

/** Returns `{ answer }` or `{ refusal }`. */
function send({ file, routings }, { others, columns, ...settings }, isPreview) {
  const beside = routings && { routings: routings.name, routings_bytes: routings.bytes.byteLength };
  const query = new URLSearchParams({ name: file.name, ...beside, ...settings });
  for (const [heading, meaning] of columns) {
    if (meaning === LEAVE_OUT) query.append("ignore", heading);
    else query.append("column", `${heading}=${meaning}`);
  }
  if (others) query.append("ignore", others);
  if (isPreview) query.set("preview", "");
  const body = new Blob([routings?.bytes ?? "", file.bytes]);
  return read(`orders?${query}`, { method: "POST", body, seconds: 600 }).then(
    (answer) => ({ answer }),
    (refusal) => ({ refusal }),
  );
}

function Upload({ files, reading, learn, setSheet }) {
  const [confirmed, setConfirmed] = useState(/** @type {object | undefined} */ (undefined));
  const [add, setAdd] = useState("");
  const [sync, setSync] = useState(0);
  const isPreview = confirmed !== reading;
  const key = JSON.stringify([reading, add, isPreview]);
  const options = { ...reading, add, sync: sync || "" };
  const result = useLoad(async () => ({ key, ...(await send(files, options, isPreview)) }), key);
  let content;
  if (result?.key !== key) content = html`<p>${isPreview ? "Reading…" : "Importing…"}</p>`;
  else if (result.answer)
    content = html`<${Summary} answer=${result.answer} ...${{ sync, setSync }} confirm=${isPreview && (() => setConfirmed(reading))} />`;
  else if (result.refusal.details.headings?.length)
    content = html`<${Questions} ...${result.refusal.details} learn=${learn} />`;
  else content = html`<${Faults} refusal=${result.refusal} ...${{ learn, setSheet, setAdd }} />`;
  return html`<div class="card stack" aria-live="polite">${content}</div>`;
}
