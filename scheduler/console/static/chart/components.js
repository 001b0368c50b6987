// The Gantt chart as Preact components: its state, its search and zoom tools, and its canvas.

import { Button, html } from "../lib/widgets.js";
import { useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
import { Gantt } from "./gantt.js";

const KEYS = "Arrow keys choose an operation, Enter pins it, plus and minus zoom.";

/** The state that a chart shares with its tools: the selected bar, the search, and the bars that it has `found`. */
export function useGantt(chart, firstSearch = "") {
  const gantt = useMemo(() => new Gantt(), []);
  const [selectedKey, setSelectedKey] = useState("");
  const [search, setSearch] = useState(firstSearch);
  const wanted = search.trim().toLowerCase();
  const found = useMemo(
    () => (wanted ? chart?.bars.filter((bar) => bar.key.toLowerCase().includes(wanted)) : undefined),
    [chart, wanted],
  );
  const selected = useMemo(() => chart?.bars.find((bar) => bar.key === selectedKey), [chart, selectedKey]);
  gantt.onSelect = (bar) => setSelectedKey(bar?.key ?? "");
  // What was typed is also found once it comes: with the first chart, or when a job is reopened.
  useLayoutEffect(() => {
    if (chart) gantt.select(bestMatch(found, wanted));
  }, [wanted, Boolean(chart), Boolean(found?.length)]);
  return { gantt, chart, selected, search, setSearch, found };
}

/** The job of just that name comes before others, and work that is still to do before what is over. */
function bestMatch(found = /** @type {any[]} */ ([]), wanted = "") {
  const named = found.filter((bar) => bar.job.toLowerCase() === wanted);
  const bars = named.length ? named : found;
  return bars.find((bar) => !bar.isOver) ?? bars[0];
}

export function GanttTools({ state: { gantt, search, setSearch } }) {
  return html`
    <input type="search" placeholder="Find a job" aria-label="Find a job" value=${search}
      onInput=${(event) => setSearch(event.target.value)} />
    <${Button} aria-label="Zoom out" action=${() => gantt.zoom(1.6)}>−<//>
    <${Button} aria-label="Zoom in" action=${() => gantt.zoom(1 / 1.6)}>+<//>
    <${Button} action=${() => gantt.fit()}>Fit<//>`;
}

/**
 * The bars whose keys are in `highlighted` stand out, unless a search is on.
 * `captions` maps a resource to a line under its name, and `risks` has the jobs at risk.
 */
export function GanttChart({
  state: { gantt, chart, selected, found },
  now,
  nowLabel = "now",
  highlighted,
  captions,
  risks,
  onMove,
}) {
  const element = useRef(document.body);
  const matches = useMemo(() => (found ? new Set(found.map((bar) => bar.key)) : highlighted), [found, highlighted]);
  useLayoutEffect(() => {
    gantt.element = element.current;
    const observer = new ResizeObserver(() => gantt.resize());
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    gantt.onMove = onMove;
    Object.assign(gantt.view, { now, nowLabel, matches, selected, captions, risks });
    if (chart && chart !== gantt.chart) gantt.show(chart);
    gantt.draw();
  });
  return html`
    <div class="gantt" ref=${element} onScroll=${() => gantt.draw()}>
      <canvas tabindex="0" role="application" aria-label="Gantt chart. ${KEYS}"
        onPointerDown=${(event) => gantt.grab(event)}
        onKeyDown=${(event) => gantt.press(event)}
        onWheel=${(event) => gantt.turn(event)}>
        ${[...(captions ?? [])].map(([name, caption]) => caption && html`<p>${name}: ${caption}</p>`)}
      </canvas>
      <div />
    </div>`;
}
