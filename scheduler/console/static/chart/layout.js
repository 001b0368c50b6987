// The plan as the Gantt chart needs it: a row for each resource, with its bars in lanes.

import { read } from "../lib/api.js";
import { naturally } from "../lib/words.js";

// In the order of `chart.py`.
const FIELDS = [
  ...["job", "operation", "resource", "start", "end", "setup", "operator", "note", "needs", "handovers"],
  ...["state", "late", "pinned", "due", "forecast", "range", "attendsSetup"],
];

export const AXIS_PX = 44;

export const keyOf = ({ job, operation }) => `${job}\n${operation}`;

/** Loads the live plan, or the plan as it was at a position of the log. */
export async function loadChart(position) {
  const chart = await read(position === undefined ? "chart" : `chart?position=${position}`);
  const [machines, operators] = [chart.resources, chart.operators].map(
    (rows) => new Map(rows.sort((a, b) => naturally(a.name, b.name)).map((row) => [row.name, { ...row, bars: [] }])),
  );
  chart.bars = chart.bars.map((values) => {
    /** @type {any} */
    const bar = {};
    for (let index = 0; index < FIELDS.length; index++) bar[FIELDS[index]] = values[index];
    bar.key = keyOf(bar);
    bar.isOver = bar.state === "finished" || bar.state === "cancelled";
    bar.row = bar.start === null ? undefined : machines.get(bar.resource);
    bar.row?.bars.push(bar);
    if (bar.row && !bar.isOver) addHolds(bar, machines, operators);
    return bar;
  });
  chart.rows = [...machines.values(), ...operators.values()];
  for (const row of chart.rows) {
    row.bars.sort((a, b) => a.start - b.start);
    row.closed = chart.calendars[row.calendar] ?? [];
    // Work waits for the next operator, but the last one has gone home.
    for (const bar of row.isOperator ? row.bars : [])
      bar.end = row.closed.find(([from, to]) => bar.start < from && from < bar.end && bar.end <= to)?.[0] ?? bar.end;
    row.lanes = assignLanes(row);
  }
  const lanes = chart.rows.reduce((sum, row) => sum + row.lanes, 0);
  chart.lanePx = lanes <= 4 ? 84 : lanes <= 9 ? 52 : lanes <= 13 ? 40 : 30;
  chart.heightPx = AXIS_PX;
  for (const row of chart.rows) {
    row.top = chart.heightPx;
    row.heightPx = chart.lanePx * row.lanes;
    chart.heightPx += row.heightPx;
  }
  return chart;
}

/** Shows an operation on the rows of its needs and of its operators too. Such a bar is `of` the operation's own. */
function addHolds(bar, machines, operators) {
  const { job, operation, key, state, late } = bar;
  const hold = (row, start, end, amount = 1) =>
    start < end && row?.bars.push({ job, operation, key, state, late, row, start, end, amount, of: bar });
  const first = bar.setup ?? bar.start;
  for (const [resource, amount] of bar.needs) hold(machines.get(resource), first, bar.end, amount);
  const [turns, last] = [[[first, bar.operator], ...bar.handovers], bar.attendsSetup ? bar.start : bar.end];
  for (const [index, [start, name]] of turns.entries()) hold(operators.get(name), start, turns[index + 1]?.[0] ?? last);
}

/** Gives work that runs side by side a lane each, by first-fit interval colouring. Returns how many there are. */
function assignLanes({ bars, capacity }) {
  const lasts = [];
  for (const bar of bars) {
    // Actual times may overlap the plan by the tolerance, which is no reason for a lane.
    const slack = (last) => (capacity === 1 && last.state ? (bar.end - bar.start) / 2 : 0);
    bar.lane = lasts.findIndex((last) => last.end <= bar.start + slack(last));
    if (bar.lane < 0) bar.lane = lasts.length;
    if (!(lasts[bar.lane]?.end > bar.end)) lasts[bar.lane] = bar;
  }
  return Math.max(lasts.length, 1);
}
