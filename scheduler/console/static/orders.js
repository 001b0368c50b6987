// Uploading orders: a preview of what would change, and then the import.

import { read } from "./api.js";
import { button, count, field, fill, h, select, table } from "./dom.js";

const OUTCOMES = { created: "New", changed: "Changed", unchanged: "Unchanged", skipped: "Left alone, as cancelled or closed" };
const EXAMPLE = [
  ["J-104", "cut", "saw", "20", "2027-03-01 16:00"],
  ["J-104", "weld", "cell-1|cell-2", "1h30m", ""],
];
const DURATIONS = ["duration (min)", "duration (h)", "duration (min) per piece", "duration (h) per piece"];
/** The reader names the options of the command line, which here are the fields above. */
const CURES = [
  [/read a file with --dates.*/g, "choose the order under Dates"],
  [/with --decimal.*/g, "under Decimals"],
  [/with --sheet/g, "under Sheet"],
  [/with --ignore (\w+)$/gm, "with the line “$1=” among your names"],
  [/with --ignore$/gm, "with a line “NAME=” among your names"],
  [/give --column '(.*)'$/gm, "add a line “$1” to your names"],
];

export function ordersPage() {
  const file = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx" });
  const dates = select([["", "As the file shows"], ["dmy", "Day first"], ["mdy", "Month first"]]);
  const decimal = select([["", "As the file shows"], ["point", "1.5"], ["comma", "1,5"]]);
  const others = select([["", "Refuse"], ["*", "Ignore"]]);
  const sheet = h("input", { size: 10 });
  const columns = h("textarea", { rows: 2, placeholder: "Order no=job\nA column to leave out=", value: localStorage.getItem("columns") ?? "" });
  const result = h(".card.stack", { hidden: true, "aria-live": "polite" });
  const lines = () => columns.value.split("\n").map((line) => line.trim()).filter(Boolean);
  let turn = 0;

  function learn(answers) {
    columns.value = [...lines(), ...answers].join("\n");
    return send(true);
  }

  async function send(preview) {
    const [chosen] = file.files;
    const mine = ++turn;
    result.hidden = !chosen;
    if (!chosen) return;
    const query = new URLSearchParams({ name: chosen.name, dates: dates.value, decimal: decimal.value, sheet: sheet.value });
    for (const line of lines()) query.append(...(line.endsWith("=") ? ["ignore", line.slice(0, -1)] : ["column", line]));
    if (others.value) query.append("ignore", others.value);
    if (preview) query.set("preview", "");
    localStorage.setItem("columns", columns.value);
    fill(result, h("p", {}, preview ? "Reading…" : "Importing…"));
    const shown = await read(`orders?${query}`, { method: "POST", body: chosen, seconds: 600 }).then(
      (outcomes) => summary(outcomes, preview, () => send(false)),
      (refusal) => (refusal.details.headings?.length ? questions(refusal.details, learn) : faults(refusal)),
    );
    if (mine === turn) fill(result, shown);
  }

  // Emptied first, or choosing the same file after mending it would do nothing.
  file.onclick = () => ((file.value = ""), (result.hidden = true));
  const form = h(
    ".card.stack",
    { onchange: () => send(true) },
    h("h1", {}, "Upload orders"),
    field("A CSV or xlsx file, one row an operation", file),
    h(".row", {}, field("Dates", dates), field("Decimals", decimal), field("Unknown columns", others), field("Sheet", sheet)),
    field("Your names for our columns, one a line (this browser remembers them)", columns),
  );
  const help = h(
    ".card.stack",
    {},
    table(["job", "operation", "resources", "duration", "due"], EXAMPLE),
    h("p.muted", {}, "The first four columns are required. A job's operations run in row order. A changed file updates its jobs and keeps their progress; a job that is missing from it is not cancelled."),
  );
  return { element: h(".page.narrow", {}, form, result, help) };
}

function faults({ status, message }) {
  const text = CURES.reduce((worded, [option, cure]) => worded.replace(option, cure), message);
  return [h("h2.bad", {}, status ? "! Nothing was imported" : "! No answer; choose the file again"), h("p.fault", {}, text)];
}

/** Each column that the reader does not know has to be given a meaning, or be left out. */
function questions({ headings, meanings }, learn) {
  const options = [["", "Choose…"], ["-", "Leave it out"], ...meanings.flatMap((name) => (name === "duration" ? DURATIONS : name))];
  const choices = headings.map(() => select(options, { required: true }));
  const onsubmit = (event) => {
    event.preventDefault();
    learn(headings.map((heading, at) => `${heading.replace(/\s+/g, " ")}=${choices[at].value.replace(/^-$/, "")}`));
  };
  return h(
    "form.stack",
    { onsubmit },
    h("h2", {}, "What do these columns mean?"),
    h(".row.fields", {}, headings.map((heading, at) => field(heading, choices[at]))),
    h(".row", {}, h("button.primary", {}, "Read the file again")),
  );
}

function summary({ note, ...outcomes }, preview, confirm) {
  const some = (names) => names.slice(0, 12).join(", ") + (names.length > 12 ? ", …" : "");
  const rows = Object.entries(outcomes).map(([outcome, names]) => [OUTCOMES[outcome], count(names.length, "job"), some(names)]);
  const changes = outcomes.created || outcomes.changed;
  return [
    h(preview ? "h2" : "h2.good", {}, preview ? (changes ? "This would change" : "This would change nothing") : "✓ Imported"),
    table(["Outcome", "How many", "Which"], rows),
    note && h("p.bad", {}, `! ${note}`),
    h(".row", {}, preview ? changes && button("Import", confirm, ".primary") : h("a", { href: "#plan" }, "See the plan")),
  ];
}
