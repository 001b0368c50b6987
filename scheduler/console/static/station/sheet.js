// A station's dispatch list on paper: the whole queue, with empty columns to fill in by hand.

import { deadline, moment, period } from "../lib/time.js";
import { html, Table } from "../lib/widgets.js";
import { count, joined } from "../lib/words.js";
import { amount, instructionsOf, pauseOf, stepOf } from "./words.js";

const HEADINGS = ["Job", "Operation", "Part", "Pieces", "Planned", "Operator", "Due", "Note", "Good", "Scrap"];

export function DispatchSheet({ resource, tasks, now, children }) {
  const row = (task) => [
    task.job,
    stepOf(task),
    task.part,
    task.quantity > 0 && amount(task.quantity),
    period(task.start, task.end),
    task.operator,
    joined([deadline(task.due), task.isLate && "late"], ", "),
    joined(
      [task.isRunning && "Running.", task.pause !== null && `${pauseOf(task)}.`, ...instructionsOf(task, now)],
      " ",
    ),
    "",
    "",
  ];
  return html`
    <div class="dispatch">
      <h2>Dispatch list for ${resource}: ${count(tasks.length, "operation")}, as of ${moment(now)}</h2>
      ${children}
      <${Table} headings=${HEADINGS} items=${tasks} row=${row} limit=${Infinity} />
    </div>`;
}
