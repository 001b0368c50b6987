// The plan as the Gantt chart needs it: a row for each resource, with its bars in lanes.

import { read } from "../lib/api.js";
import { naturally } from "../lib/words.js";

// In the order of `chart.py`.
const FIELDS = "job operation resource start end setup operator note state late pinned due forecast spread".split(" ");

export const AXIS_PX = 44;

export const keyOf = ({ job, operation }) => `${job}\n${operation}`;

/** Loads the live plan, or the plan as it was at a position of the log. */
export async function loadChart(position) {
  const chart = await read(position === undefined ? "chart" : `chart?position=${position}`);
  const rows = new Map(chart.resources.map((resource) => [resource.name, { ...resource, bars: [] }]));
  chart.bars = chart.bars.map((values) => {
    /** @type {any} */
    const bar = {};
    for (const [index, name] of FIELDS.entries()) bar[name] = values[index];
    bar.key = keyOf(bar);
    bar.row = bar.start === null ? undefined : rows.get(bar.resource);
    bar.row?.bars.push(bar);
    return bar;
  });
  chart.rows = [...rows.values()].sort((a, b) => naturally(a.name, b.name));
  chart.lanePx = chart.rows.length <= 4 ? 84 : chart.rows.length <= 9 ? 52 : 30;
  chart.heightPx = AXIS_PX;
  for (const row of chart.rows) {
    row.closed = chart.calendars[row.calendar] ?? [];
    row.top = chart.heightPx;
    row.heightPx = chart.lanePx * assignLanes(row);
    chart.heightPx += row.heightPx;
  }
  return chart;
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
