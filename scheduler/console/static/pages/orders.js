// Uploading orders: a preview of what would change, and then the import.

import { read } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { deadline } from "../lib/time.js";
import { Button, bad, Choice, Field, good, html, List, Table } from "../lib/widgets.js";
import { count, joined, naturally } from "../lib/words.js";
import { useState } from "../vendor/hooks.js";

const OUTCOMES = {
  created: "New",
  changed: "Changed",
  unchanged: "Unchanged",
  skipped: "Left alone, as cancelled or closed",
};
const EXAMPLE = [
  ["J-104", "cut", "saw", "20", "2027-03-01 16:00"],
  ["J-104", "weld", "cell-1|cell-2", "1h30m", ""],
];
const DURATIONS = ["duration (min)", "duration (h)", "duration (min) per piece", "duration (h) per piece"];
const DATES = [
  ["", "As the file shows"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
];
const DECIMALS = [
  ["", "As the file shows"],
  ["point", "1.5"],
  ["comma", "1,5"],
];
const OTHERS = [
  ["", "Refuse"],
  ["*", "Ignore"],
];
const LEAVE_OUT = "-";
const STEPS = [
  ["", "As the file shows"],
  ["number", "By their numbers"],
  ["row", "In row order"],
];
/** For each kind of fault that a field mends, where that is on this page. */
const CURES = {
  date_order: "choose the order under Dates",
  decimal_mark: "choose the mark under Decimals",
  step_order: "choose the order under Operations",
  missing_column: "if it goes by another name, add that below",
};

const SETTINGS = ["dates", "decimal", "steps", "others", "sheet"];

/** Splits "Order no=job" into a heading and its meaning. */
function pairOf(line) {
  const at = line.lastIndexOf("=");
  return [line.slice(0, at).trim(), line.slice(at + 1).trim() || LEAVE_OUT];
}

/**
 * How a file is read, which this browser keeps. `columns` holds pairs of a heading and its meaning.
 * @returns {{ reading: Record<string, any>, setReading: (next: any) => void }}
 */
function useReading() {
  const [reading, setReading] = useState(() => {
    const stored = (name) => localStorage.getItem(name) ?? "";
    const columns = stored("columns")
      .split("\n")
      .filter((line) => line.includes("="))
      .map(pairOf);
    return { ...Object.fromEntries(SETTINGS.map((name) => [name, stored(name)])), columns };
  });
  function keep(next) {
    const line = ([heading, meaning]) => `${heading.replace(/\s+/g, " ")}=${meaning}`;
    for (const name of SETTINGS) localStorage.setItem(name, next[name]);
    localStorage.setItem("columns", next.columns.map(line).join("\n"));
    setReading(next);
  }
  return { reading, setReading: keep };
}

export function OrdersPage() {
  const { reading, setReading } = useReading();
  const [file, setFile] = useState(/** @type {any} */ (undefined));
  const setting = (name) => ({ onChange: (event) => setReading({ ...reading, [name]: event.target.value }) });
  const choice = (label, name, options) =>
    html`<${Choice} ...${{ label, options }} value=${reading[name]} ...${setting(name)} />`;
  const setColumns = (columns) => setReading({ ...reading, columns });
  const setSheet = (sheet) => setReading({ ...reading, sheet });
  const learn = (pairs) => setColumns([...new Map([...reading.columns, ...pairs])]);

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

  return html`
    <div class="page narrow">
      <div class="card stack">
        <h2>Upload orders</h2>
        <${Field} label="A CSV or xlsx file, one row an operation" type="file" accept=".csv,.tsv,.txt,.xlsx,.xls,.ods"
          onClick=${empty} onChange=${choose} />
        <div class="row">
          ${choice("Dates", "dates", DATES)}${choice("Decimals", "decimal", DECIMALS)}
          ${choice("Operations", "steps", STEPS)}${choice("Unknown columns", "others", OTHERS)}
          <${Field} key=${reading.sheet} label="Sheet" size="10" defaultValue=${reading.sheet} ...${setting("sheet")} />
        </div>
      </div>
      ${file && html`<${Upload} key=${file} ...${{ file, reading, learn, setSheet }} />`}
      <${ColumnNames} columns=${reading.columns} setColumns=${setColumns} learn=${learn} />
      <div class="card stack">
        <${Table} headings=${["job", "operation", "resources", "duration", "due"]} items=${EXAMPLE} />
        <p class="muted">
          The first four columns are required. A job's operations run in row order. A changed file updates its jobs and
          ${" "}keeps their progress; a job that is missing from it is not cancelled.
        </p>
      </div>
    </div>`;
}

/** Returns `{ outcomes }` or `{ refusal }`. */
function send(file, { others, columns, ...settings }, isPreview) {
  const query = new URLSearchParams({ name: file.name, ...settings });
  for (const [heading, meaning] of columns) {
    if (meaning === LEAVE_OUT) query.append("ignore", heading);
    else query.append("column", `${heading}=${meaning}`);
  }
  if (others) query.append("ignore", others);
  if (isPreview) query.set("preview", "");
  return read(`orders?${query}`, { method: "POST", body: file.bytes, seconds: 600 }).then(
    (outcomes) => ({ outcomes }),
    (refusal) => ({ refusal }),
  );
}

function Upload({ file, reading, learn, setSheet }) {
  const [confirmed, setConfirmed] = useState(/** @type {object | undefined} */ (undefined));
  const [add, setAdd] = useState("");
  const isPreview = confirmed !== reading;
  const key = JSON.stringify([reading, add, isPreview]);
  const result = useLoad(async () => ({ key, ...(await send(file, { ...reading, add }, isPreview)) }), key);
  let content;
  if (result?.key !== key) content = html`<p>${isPreview ? "Reading…" : "Importing…"}</p>`;
  else if (result.outcomes)
    content = html`<${Summary} ...${result} confirm=${isPreview && (() => setConfirmed(reading))} />`;
  else if (result.refusal.details.headings?.length)
    content = html`<${Questions} ...${result.refusal.details} learn=${learn} />`;
  else content = html`<${Faults} refusal=${result.refusal} ...${{ learn, setSheet, setAdd }} />`;
  return html`<div class="card stack" aria-live="polite">${content}</div>`;
}

function Faults({ refusal: { status, message, details }, learn, setSheet, setAdd }) {
  const button = (label, action) => html`<${Button} action=${action}>${label}<//>`;
  const cures = ({ setting, value, kind, choices }) => {
    if (setting === "ignore") return button(`Leave ${value} out`, () => learn([[value, LEAVE_OUT]]));
    if (setting === "add") return button("Add the new resources", () => setAdd("yes"));
    if (setting === "sheet") return choices.map((sheet) => button(sheet, () => setSheet(sheet)));
    return kind === "unit" && choices.map((choice) => button(pairOf(choice)[1], () => learn([pairOf(choice)])));
  };
  const line = (fault) => html`
    <div class="row"><p class="fault">${joined([fault.text, CURES[fault.kind]], "; ")}</p>${cures(fault)}</div>`;
  return html`
    <h2>${bad(status ? "Nothing was imported" : "No answer came. Choose the file again to see whether it was imported")}</h2>
    <${List} items=${details.faults ?? [{ text: message }]} line=${line} />`;
}

/** Each column that the reader does not know has to be given a meaning, or be left out. */
function Questions({ headings, meanings, learn }) {
  const options = [
    ["", "Choose…"],
    [LEAVE_OUT, "Leave it out"],
    ...meanings.flatMap((name) => (name === "duration" ? DURATIONS : name)),
  ];
  function onSubmit(event) {
    event.preventDefault();
    learn([...new FormData(event.target).values()].map((meaning, index) => [headings[index], meaning]));
  }
  return html`
    <form onSubmit=${onSubmit}>
      <h2>What do these columns mean?</h2>
      <div class="row fields">
        ${headings.map((heading) => html`<${Choice} label=${heading} name="meaning" options=${options} required />`)}
      </div>
      <div class="row"><button class="primary">Read the file again</button></div>
    </form>`;
}

/** What this browser has been told about columns. Forgetting one has it asked again. */
function ColumnNames({ columns, setColumns, learn }) {
  const row = (pair) => [
    pair[0],
    pair[1] === LEAVE_OUT ? "left out" : pair[1],
    html`<${Button} aria-label="Forget ${pair[0]}" action=${() => setColumns(columns.filter((other) => other !== pair))}>Forget<//>`,
  ];
  function onSubmit(event) {
    event.preventDefault();
    const { heading, meaning } = event.target.elements;
    learn([[heading.value.trim(), meaning.value.trim() || LEAVE_OUT]]);
    event.target.reset();
  }
  return html`
    <form class="card" onSubmit=${onSubmit}>
      <h2>Your names for our columns, which this browser remembers</h2>
      ${columns.length > 0 && html`<${Table} headings=${["Your column", "Means", ""]} items=${columns} row=${row} />`}
      <div class="row fields">
        <${Field} label="Your column" name="heading" placeholder="Order no" required />
        <${Field} label="Ours (empty: leave it out)" name="meaning" placeholder="job" />
        <button>Add</button>
      </div>
    </form>`;
}

/** `confirm` imports the file, and is absent once that is done. */
function Summary({ outcomes: { note, jobs, changes: lines, ...outcomes }, confirm }) {
  const kinds = Object.keys(OUTCOMES).filter((kind) => outcomes[kind]);
  const rows = kinds.flatMap((kind) => outcomes[kind].sort(naturally).map((name) => [name, kind]));
  const changes = outcomes.created || outcomes.changed;
  const headings = ["Job", "Outcome", "Operations", "Pieces", "Due"];
  const row = ([name, kind]) => [
    name,
    OUTCOMES[kind],
    jobs[name].operations.join(", "),
    jobs[name].quantity || "",
    deadline(jobs[name].due),
  ];
  return html`
    <h2>${confirm ? `This would change${changes ? "" : " nothing"}` : good("Imported")}</h2>
    <p>${kinds.map((kind) => `${OUTCOMES[kind]}: ${count(outcomes[kind].length, "job")}.`).join(" ")}</p>
    ${note && html`<p class="card notice lines">${note}</p>`}
    ${lines.length > 0 && html`<${List} items=${lines} line=${(text) => html`<p>${text}</p>`} />`}
    <${Table} headings=${headings} items=${rows} row=${row} limit=${12} />
    <div class="row">
      ${confirm ? changes && html`<${Button} class="primary" action=${confirm}>Import<//>` : html`<a href="#plan">See the plan</a>`}
    </div>`;
}
