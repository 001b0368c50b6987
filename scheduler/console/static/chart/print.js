// The chart on paper: a table with a canvas for each resource, so that pages break between rows.

import { period } from "../lib/time.js";
import { html } from "../lib/widgets.js";
import { count } from "../lib/words.js";
import { spanOf } from "./gantt.js";
import { AXIS_PX } from "./layout.js";
import { LEGEND, NAMES_PX, paint } from "./paint.js";

const [WIDTH_PX, DOTS_PER_PX] = [900, 2];
/** The rows that fit on A4 or Letter. Each sheet gets its own axis, as browsers do not repeat a canvas. */
const SHEET_PX = 570;

/** A row with more lanes than a sheet holds is cut between them. */
function partsOf({ name, top, heightPx }, lanePx) {
  const mostPx = Math.floor(SHEET_PX / lanePx) * lanePx;
  const part = (_, n) => ({ name, top: top + n * mostPx, heightPx: Math.min(mostPx, heightPx - n * mostPx) });
  return Array.from({ length: Math.ceil(heightPx / mostPx) }, part);
}

/** Every resource, over the whole plan or, once the user has zoomed or panned, over the time in view. */
export function PrintedChart({ gantt }) {
  const { chart, view } = gantt;
  const [start, length] = gantt.isUnmoved ? spanOf(chart) : [view.start, gantt.timeAt(view.width) - view.start];
  const isLeftOut = (bar) => !bar.isOver && (!bar.row || bar.end < start || bar.start > start + length);
  const leftOut = chart.bars.filter(isLeftOut).length;
  const paper = { start, secondsPerPx: length / WIDTH_PX, width: NAMES_PX + WIDTH_PX, now: view.now, nowLabel: "now" };

  /** The part of the painting from `top` down, without the names. */
  function strip(top, heightPx, scroll) {
    const draw = (canvas) => {
      const pen = canvas?.getContext("2d");
      pen?.setTransform(DOTS_PER_PX, 0, 0, DOTS_PER_PX, -DOTS_PER_PX * NAMES_PX, -DOTS_PER_PX * top);
      if (pen) paint(pen, chart, { ...paper, scroll, height: top + heightPx });
    };
    return html`<td><canvas ref=${draw} width=${DOTS_PER_PX * WIDTH_PX} height=${DOTS_PER_PX * heightPx} /></td>`;
  }

  const line = (row) =>
    html`<tr><th scope="row">${row.name}</th>${strip(AXIS_PX, row.heightPx, row.top - AXIS_PX)}</tr>`;
  const sheet = (rows) => html`
    <table class="chart">
      <thead><tr><td />${strip(0, AXIS_PX, 0)}</tr></thead>
      <tbody>${rows.map(line)}</tbody>
    </table>`;
  const sheets = [];
  for (const row of chart.rows.flatMap((row) => partsOf(row, chart.lanePx))) {
    if (row.top + row.heightPx - sheets.at(-1)?.[0].top <= SHEET_PX) sheets.at(-1).push(row);
    else sheets.push([row]);
  }
  return html`
    <h2>Plan, revision ${chart.revision}: ${period(start, start + length)}</h2>
    ${leftOut > 0 && html`<p>Left out, as outside this time or without a place: ${count(leftOut, "operation")}.</p>`}
    ${sheets.map(sheet)}
    <p class="legend">${LEGEND}</p>`;
}
