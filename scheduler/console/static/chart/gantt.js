// The Gantt chart's handling: zoom, pan, select and drag, by pointer and by keyboard.

import { AXIS_PX } from "./layout.js";
import { NAMES_PX, paint } from "./paint.js";

const FIRST_VIEW_S = 36 * 3600;

/** The start and length of the plan from a little before now, to its end or for about `mostS`. */
export function spanOf({ now, bars }, mostS = Infinity) {
  const placed = bars.filter((bar) => bar.row && !bar.isOver);
  const first = placed.reduce((time, bar) => Math.min(time, bar.start), placed.length ? Infinity : now);
  const last = placed.reduce((time, bar) => Math.max(time, bar.end), placed.length ? 0 : now + 8 * 3600);
  const start = first - now > mostS / 2 ? first : now;
  const length = Math.max(Math.min(last - start, mostS), 60);
  return [start - 0.1 * length, 1.2 * length];
}

/** Holds which part of a chart is in view, and redraws a canvas as the user moves it. */
export class Gantt {
  /** @type {any} What `paint` reads. */
  view = { start: 0, secondsPerPx: 0, scroll: 0, now: 0 };
  /** @type {any} */
  chart;
  /** @type {HTMLElement} The scrolling box. It holds the canvas, and a filler as high as the rows out of view. */
  element = document.body;
  /** @type {(bar: any) => void} */
  onSelect = () => {};
  /** @type {((bar: any, resource: string, start?: number) => void) | undefined} Absent if bars cannot be moved. */
  onMove;
  /** @type {number | undefined} */
  frame;
  /** The view that `follow` last chose. */
  fitted = "";

  get canvas() {
    return /** @type {HTMLCanvasElement} */ (this.element.firstElementChild);
  }

  /** Whether the user has neither zoomed nor panned. */
  get isUnmoved() {
    return !this.fitted || this.fitted === `${this.view.start} ${this.view.secondsPerPx}`;
  }

  show(chart) {
    // The view follows the plan until the user has moved it or is pointing at it.
    const follows = !this.chart || (this.isUnmoved && !this.canvas.matches(":hover"));
    this.chart = chart;
    if (follows) this.follow();
  }

  resize() {
    if (this.chart && this.isUnmoved) this.follow();
    this.draw();
  }

  follow() {
    this.fit(FIRST_VIEW_S);
    this.fitted = `${this.view.start} ${this.view.secondsPerPx}`;
  }

  fit(mostS) {
    if (!this.chart) return;
    const [start, length] = spanOf(this.chart, mostS);
    this.view.start = start;
    this.view.secondsPerPx = length / Math.max(this.element.clientWidth - NAMES_PX, 100);
    this.draw();
  }

  zoom(factor, aroundPx = (this.view.width + NAMES_PX) / 2) {
    const time = this.timeAt(aroundPx);
    this.view.secondsPerPx = Math.min(Math.max(this.view.secondsPerPx * factor, 0.05), 30_000);
    this.view.start += time - this.timeAt(aroundPx);
    this.draw();
  }

  /** Selects a bar, and brings it into view. */
  select(bar) {
    const { view, element } = this;
    view.selected = bar;
    if (bar?.row) {
      const end = this.timeAt(element.clientWidth);
      if (bar.end < view.start || bar.start > end) view.start = bar.start - (end - view.start) / 4;
      const [highest, lowest] = [bar.row.top - AXIS_PX, bar.row.top + bar.row.heightPx - element.clientHeight];
      element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), highest);
    }
    this.onSelect(bar);
    this.draw();
  }

  draw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      const { canvas, chart, element } = this;
      if (!chart || !element.clientWidth) return;
      const [width, height] = [element.clientWidth, element.clientHeight];
      Object.assign(this.view, { width, height, scroll: element.scrollTop });
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
      Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
      const filler = /** @type {HTMLElement} */ (element.lastElementChild);
      filler.style.height = `${Math.max(chart.heightPx - height, 0)}px`;
      const pen = canvas.getContext("2d");
      pen?.scale(devicePixelRatio, devicePixelRatio);
      paint(pen, chart, this.view);
      performance.clearMarks("painted");
      performance.mark("painted");
    });
  }

  timeAt(x) {
    return this.view.start + (x - NAMES_PX) * this.view.secondsPerPx;
  }

  rowAt(y) {
    return y < AXIS_PX ? undefined : this.chart.rows.findLast((row) => row.top <= y + this.view.scroll);
  }

  barAt(x, y) {
    const [row, time, reach] = [this.rowAt(y), this.timeAt(x), 2 * this.view.secondsPerPx];
    const lane = row && Math.floor((y + this.view.scroll - row.top) / this.chart.lanePx);
    const hit = (bar) => bar.lane === lane && bar.start - reach <= time && time <= bar.end + reach;
    return x > NAMES_PX ? row?.bars.findLast(hit) : undefined;
  }

  /** A click selects. A drag moves waiting work, or else the view. */
  grab(down) {
    if (!this.chart || down.button) return;
    const { canvas, view } = this;
    const bar = this.barAt(down.offsetX, down.offsetY);
    // A finger pans, unless it lands on the bar that it has chosen before.
    const movable =
      this.onMove && bar && !bar.state && !bar.of && (down.pointerType !== "touch" || bar.key === view.selected?.key);
    const from = view.start;
    let moved = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      moved ||= Math.hypot(move.offsetX - down.offsetX, move.offsetY - down.offsetY) > 5;
      const shift = (move.offsetX - down.offsetX) * view.secondsPerPx;
      if (!moved) return;
      if (movable) {
        const grid = [60, 300, 900].findLast((seconds) => seconds <= 8 * view.secondsPerPx) ?? 60;
        const start = Math.round((bar.start + shift) / grid) * grid;
        const row = this.rowAt(move.offsetY);
        view.ghost = { row: row && !row.isOperator ? row : bar.row, start, end: start + bar.end - bar.start };
      } else view.start = from - shift;
      this.draw();
    };
    canvas.onpointerup = canvas.onpointercancel = (up) => {
      const { ghost } = view;
      view.ghost = canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (up.type === "pointerup" && ghost) this.onMove?.(bar, ghost.row.name, ghost.start);
      else if (up.type === "pointerup" && !moved) this.select(bar?.of ?? bar);
      this.draw();
    };
  }

  turn(event) {
    if (event.ctrlKey) this.zoom(Math.exp(event.deltaY / 300), event.offsetX);
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.view.start += (event.deltaX || event.deltaY) * this.view.secondsPerPx;
      this.draw();
    } else return;
    event.preventDefault();
  }

  press(event) {
    const bar = this.view.selected;
    const action = {
      "+": () => this.zoom(1 / 1.6),
      "-": () => this.zoom(1.6),
      ArrowLeft: () => this.step(0, -1),
      ArrowRight: () => this.step(0, 1),
      ArrowUp: () => this.step(-1, 0),
      ArrowDown: () => this.step(1, 0),
      Escape: () => this.select(undefined),
      Enter: () => bar?.row && !bar.state && this.onMove?.(bar, bar.resource),
    }[event.key];
    if (!action || !this.chart || event.ctrlKey) return;
    event.preventDefault();
    action();
  }

  step(down, right) {
    const ownBars = (row) => row.bars.filter((bar) => !bar.of);
    const rows = this.chart.rows.filter((row) => row.bars.some((bar) => !bar.of));
    const bar = this.view.selected;
    if (!bar?.row) return this.select(rows[0] && ownBars(rows[0])[0]);
    const bars = ownBars(rows[rows.indexOf(bar.row) + down] ?? bar.row);
    const below = bars.find((other) => other.end > bar.start) ?? bars.at(-1);
    this.select(right ? (bars[bars.indexOf(bar) + right] ?? bar) : below);
  }
}
