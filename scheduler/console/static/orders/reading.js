// How this browser has been told to read a planner's files, and the form that shows it.

import { Button, Field, html, Table } from "../lib/widgets.js";
import { useState } from "../vendor/hooks.js";

export const DATES = [
  ["", "As the file shows"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
];
export const DECIMALS = [
  ["", "As the file shows"],
  ["point", "1.5"],
  ["comma", "1,5"],
];
export const LEAVE_OUT = "-";
const SETTINGS = ["dates", "decimal", "steps", "others", "sheet"];

/** Splits "Order no=job" into a heading and its meaning. */
export function pairOf(line) {
  const at = line.lastIndexOf("=");
  return [line.slice(0, at).trim(), line.slice(at + 1).trim() || LEAVE_OUT];
}

/**
 * How a file is read, which this browser keeps. `columns` holds pairs of a heading and its meaning.
 * @returns {{ reading: Record<string, any>, setReading: (next: any) => void }}
 */
export function useReading() {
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

/** What this browser has been told about columns. Forgetting one has it asked again. */
export function ColumnNames({ columns, setColumns, learn }) {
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
