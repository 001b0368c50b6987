// Draws the part of a chart that is in view. Each colour has a mark or a pattern beside it.

import { clock, day, fromWall, offsetAt } from "../lib/time.js";
import { AXIS_PX } from "./layout.js";

export const NAMES_PX = 140;
export const LEGEND =
  "▶ running · ✓ finished · ✕ cancelled · ! late · ? at risk · ◆ pinned · hatched: setup · outline: holds a tool or an operator · grey: closed · crossed: down · thin line: expected, with its 80% range";

const INK = "#1b2430";
const STEPS_S = [5, 15, 30, 60, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400, 604800, 2419200];
/** By a bar's state, after the mark of a job that is late or at risk. */
const FILLS = {
  "": "#cfe1f6",
  "? ": "#ffe3a3",
  "! ": "#f6c9c5",
  running: "#2563a8",
  "! running": "#b3261e",
  finished: "#e4e7eb",
  cancelled: "#e4e7eb",
};
const MARKS = { running: "▶ ", finished: "✓ ", cancelled: "✕ " };
const patterns = {};

/** `view` has the canvas's size, the time at its left edge, the scale, and what is selected. */
export function paint(pen, chart, view) {
  const x = (time) => NAMES_PX + (time - view.start) / view.secondsPerPx;
  const ticks = ticksIn(view);
  const rows = chart.rows.filter((row) => row.top + row.heightPx > view.scroll && row.top < view.scroll + view.height);
  pen.clearRect(0, 0, view.width, view.height);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.save();
  pen.translate(0, -view.scroll);
  for (const { time } of ticks) box(pen, "#0000000f", x(time), view.scroll, 1, view.height);
  const isInView = (bar) => {
    const [from, to] = bar.forecast ?? [bar.start, bar.end];
    return Math.max(bar.end, to) >= view.start && x(Math.min(bar.setup ?? bar.start, from)) <= view.width;
  };
  const shapes = rows.flatMap((row) => row.bars.filter(isInView)).map((bar) => shapeOf(bar, chart.lanePx, view, x));
  for (const shape of shapes) paintBar(pen, shape, view.selected, x);
  // Over the bars, so that work is seen to pause, and under their names.
  pen.globalAlpha = 1;
  for (const row of rows) paintClosed(pen, row, view, x);
  for (const shape of shapes) paintLabel(pen, shape);
  pen.globalAlpha = 1;
  if (view.selected) paintLinks(pen, chart, view.selected.job, x);
  if (view.ghost) paintGhost(pen, view.ghost, chart.lanePx, x);
  for (const row of rows) paintName(pen, row, captionOf(row, view));
  pen.restore();
  paintAxis(pen, ticks, view, x);
  if (view.selected?.due) paintMoment(pen, INK, "due", x(view.selected.due), view.height);
  paintMoment(pen, "#b3261e", view.nowLabel, x(view.now), view.height);
}

function paintMoment(pen, colour, label, left, height) {
  if (left < NAMES_PX) return;
  box(pen, colour, left - 1, AXIS_PX - 3, 2, height);
  box(pen, colour, left - 17, AXIS_PX - 13, 34, 13);
  text(pen, "#fff", label, left - 12, AXIS_PX - 6);
}

function paintClosed(pen, row, view, x) {
  const end = view.start + view.width * view.secondsPerPx;
  const shade = (style, from, to) => {
    const left = Math.max(x(from), 0);
    if (from < end && to > view.start) box(pen, style, left, row.top, x(Math.min(to, end)) - left, row.heightPx);
  };
  for (const [from, to] of row.closed) shade("#d8dee6b4", from, to);
  for (const [from, to] of row.outages) shade(pattern(pen, "#d9a09c", true), from, to ?? end);
  box(pen, "#d5dbe3", 0, row.top + row.heightPx - 1, view.width, 1);
}

/** Where a bar is drawn, and in which colour and with which marks. */
function shapeOf(bar, lanePx, view, x) {
  const left = Math.max(x(bar.start), -10);
  const width = Math.max(Math.min(x(bar.end), view.width + 10) - left - 1, 1.5);
  const isOwn = !bar.of && !bar.isOver;
  const warning = !isOwn ? "" : bar.late ? "! " : view.risks?.has(bar.job) ? "? " : "";
  const fill = bar.of ? "#fff" : (FILLS[warning + bar.state] ?? FILLS[bar.state]);
  const marks = bar.of ? "" : `${warning}${MARKS[bar.state] ?? ""}${bar.pinned ? "◆ " : ""}`;
  const alpha = view.matches && !view.matches.has(bar.key) ? 0.3 : 1;
  return { bar, left, width, y: bar.row.top + bar.lane * lanePx + 4, height: lanePx - 13, fill, marks, alpha };
}

function paintBar(pen, { bar, left, width, y, height, fill, marks, alpha }, selected, x) {
  pen.globalAlpha = alpha;
  if (bar.setup)
    box(pen, pattern(pen, "#7c8898"), x(bar.setup), y + height / 4, x(bar.start) - x(bar.setup), height / 2);
  box(pen, fill, left, y, width, height);
  if (marks.startsWith("!")) box(pen, "#7a1510", left, y, width, 3);
  if (bar.forecast) paintForecast(pen, bar, y + height + 3, x);
  const isChosen = selected?.job === bar.job;
  if (isChosen || bar.of) {
    pen.lineWidth = selected === bar ? 3 : 1;
    pen.strokeStyle = isChosen ? INK : "#7c8898";
    pen.strokeRect(left + 0.5, y + 0.5, width - 1, height - 1);
  }
}

/** Whole names or none: a shortened one could be taken for another job's. */
function paintLabel(pen, { bar, left, width, y, height, fill, marks, alpha }) {
  const from = Math.max(left, NAMES_PX) + 4;
  const room = left + width - from - 2;
  if (room <= 8) return;
  const fits = (line) => line.length * 4 < room && pen.measureText(line).width <= room;
  const name = marks + bar.job + (bar.amount > 1 ? ` ×${bar.amount}` : "");
  const choices = [
    [`${name} · ${bar.operation}`],
    ...(height > 26 ? [[name, bar.operation]] : []),
    [name],
    [marks.trim()],
  ];
  const lines = choices.find((choice) => choice.every(fits)) ?? [];
  const isLight = bar.state === "running" && !bar.of && alpha === 1;
  const colour = isLight ? "#fff" : bar.of || bar.isOver ? "#586474" : INK;
  pen.globalAlpha = alpha;
  for (const [n, line] of lines.entries()) {
    const middle = y + 1 + (height * (n + 0.5)) / lines.length;
    if (isLight) box(pen, fill, from - 2, middle - 7, pen.measureText(line).width + 4, 12);
    text(pen, colour, line, from, middle);
  }
}

function paintForecast(pen, bar, y, x) {
  const [start, end] = bar.forecast.map(x);
  if (!bar.range && Math.abs(end - x(bar.end)) < 2 && Math.abs(start - x(bar.start)) < 2) return;
  box(pen, INK, start, y - 1, Math.max(end - start - 1, 1), 2);
  if (!bar.range) return;
  const [low, high] = bar.range.map(x);
  box(pen, "#b36b00", low, y - 0.5, high - low, 1);
  for (const edge of [low, high]) box(pen, "#b36b00", edge - 1, y - 4, 2, 8);
}

/** Joins the end of each part to the start of the assembly that waits for it, where one of the two is `job`. */
function paintLinks(pen, chart, job, x) {
  const middle = (bar) => bar.row.top + (bar.lane + 0.5) * chart.lanePx - 3;
  pen.strokeStyle = INK;
  pen.lineWidth = 1;
  pen.setLineDash([4, 3]);
  for (const [whole, part, operation] of chart.assemblies.filter((link) => link[0] === job || link[1] === job)) {
    const last = chart.bars.filter((bar) => bar.job === part && bar.row).sort((a, b) => b.end - a.end)[0];
    const next = chart.bars.find((bar) => bar.job === whole && bar.operation === operation && bar.row);
    if (last && next) pen.stroke(new Path2D(`M${x(last.end)} ${middle(last)}L${x(next.start)} ${middle(next)}`));
  }
  pen.setLineDash([]);
}

function captionOf({ name, isOperator, isBatch, capacity }, view) {
  if (isOperator) return "operator";
  return view.captions?.get(name) || (capacity > 1 && (isBatch ? `batches of ${capacity}` : `${capacity} at once`));
}

function paintGhost(pen, { row, start, end }, lanePx, x) {
  box(pen, "#e08a0099", x(start), row.top + 2, x(end) - x(start), lanePx - 6);
  text(pen, INK, `◆ ${clock(start)}`, x(start) + 4, row.top + lanePx / 2);
}

function paintName(pen, row, caption) {
  box(pen, "#f8fafc", 0, row.top, NAMES_PX, row.heightPx - 1);
  box(pen, "#d5dbe3", NAMES_PX - 1, row.top, 1, row.heightPx);
  const middle = row.top + row.heightPx / 2;
  text(pen, INK, row.name, 10, caption ? middle - 7 : middle, NAMES_PX - 16);
  if (caption) text(pen, "#586474", caption, 10, middle + 7, NAMES_PX - 16);
}

function paintAxis(pen, ticks, view, x) {
  box(pen, "#f8fafc", 0, 0, view.width, AXIS_PX);
  box(pen, "#d5dbe3", 0, AXIS_PX - 1, view.width, 1);
  ticks.forEach(({ time, step }, index) => {
    box(pen, "#9aa6b5", x(time), 20, 1, AXIS_PX - 20);
    if (step < 86400) text(pen, "#586474", clock(time, step < 60), x(time) + 4, 26);
    if (!index || day(time) !== day(ticks[index - 1].time)) text(pen, INK, day(time), x(time) + 4, 11);
  });
}

/** Round times of the site's clock, at least 80 pixels apart. */
function ticksIn(view) {
  const step = STEPS_S.find((seconds) => seconds / view.secondsPerPx >= 80) ?? Math.max(...STEPS_S);
  const end = view.start + (view.width - NAMES_PX) * view.secondsPerPx;
  const monday = 4 * 86400;
  const ticks = [];
  let wall = Math.ceil((view.start + offsetAt(view.start) - monday) / step) * step + monday;
  for (; fromWall(wall) < end; wall += step) {
    const time = fromWall(wall);
    // The clocks skip some times in spring.
    if (time + offsetAt(time) === wall || step >= 86400) ticks.push({ time, step });
  }
  return ticks;
}

function box(pen, style, ...rectangle) {
  pen.fillStyle = style;
  pen.fillRect(...rectangle);
}

function text(pen, style, ...arguments_) {
  pen.fillStyle = style;
  pen.fillText(...arguments_);
}

function pattern(pen, colour, crossed = false) {
  if (!patterns[colour]) {
    const tile = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(6, 6).getContext("2d"));
    tile.strokeStyle = colour;
    tile.stroke(new Path2D(crossed ? "M0 6L6 0M0 0L6 6" : "M0 6L6 0"));
    patterns[colour] = pen.createPattern(tile.canvas, "repeat");
  }
  return patterns[colour];
}
