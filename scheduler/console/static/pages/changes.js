// The latest revisions, each in a sentence, and a slider that replays the plan through them.

import { GanttChart, GanttTools, useGantt } from "../chart/components.js";
import { keyOf, loadChart } from "../chart/layout.js";
import { call, list, read } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { fromApi, moment } from "../lib/time.js";
import { Button, html, List, Table } from "../lib/widgets.js";
import { word } from "../lib/words.js";
import { useRef, useState } from "../vendor/hooks.js";
import { BarFacts } from "./plan.js";

const MOST_DAYS = 343;

export function ChangesPage({ status }) {
  const [days, setDays] = useState(1);
  const revisions = useRevisions(days, status.revision);
  const span = days === 1 ? "24 hours" : `${days} days`;
  const earlier =
    days < MOST_DAYS && html`<${Button} action=${() => setDays(7 * days)}>Show the last ${7 * days} days<//>`;
  if (revisions?.length) return html`<${Replay} ...${{ revisions, span, earlier }} />`;
  return revisions && html`<p class="card empty">The plan has not changed in the last ${span}. ${earlier}</p>`;
}

/** The revisions of the last `days`, oldest first. Only new ones are fetched as they come. */
function useRevisions(days, latest) {
  const known = useRef({ days: 0, after: 0, revisions: /** @type {any[]} */ ([]) });
  return useLoad(async () => {
    if (known.current.days !== days)
      known.current = { days, after: (await read(`day?days=${days}`)).position, revisions: [] };
    const { after, revisions } = known.current;
    const added = await list("ListRevisions", "revisions", { afterPosition: revisions.at(-1)?.position ?? after });
    known.current.revisions = [...revisions, ...added];
    return known.current.revisions;
  }, `${days} ${latest}`);
}

async function loadRevision(revision) {
  const between = { fromPosition: revision.position - 1, toPosition: revision.position };
  const [chart, { moves = [] }] = await Promise.all([loadChart(revision.position), call("CompareRevisions", between)]);
  const isMinor = (move) => Number(move.kind === "MOVE_KIND_RETIMED");
  moves.sort((a, b) => isMinor(a) - isMinor(b));
  return { revision, chart, moves, moved: new Set(moves.map(({ after, before }) => keyOf(after ?? before))) };
}

function Replay({ revisions, span, earlier }) {
  // While none is chosen, the latest is shown.
  const [number, setNumber] = useState("");
  const chosen = revisions.find((revision) => revision.number === number) ?? revisions.at(-1);
  const choose = (revision) => setNumber(revision === revisions.at(-1) ? "" : revision.number);
  const shown = useLoad(() => loadRevision(chosen), chosen.number);
  const state = useGantt(shown?.chart);
  const entry = (revision) => html`
    <${Button} key=${revision.number} aria-current=${revision === chosen} action=${() => choose(revision)}>
      <small>${moment(fromApi(revision.recordTime), true)} · revision ${revision.number}</small>${revision.summary}
    <//>`;
  const when = shown && `: revision ${shown.revision.number}, ${moment(shown.chart.now, true)}. Its moves stand out.`;
  return html`
    <div class="page full">
      <div class="split">
        <div class="stack">
          <p class="banner history" role="status">⟲ History, not the live plan${when}</p>
          <div class="row">
            <input class="grow" type="range" aria-label="Revision" min="0" max=${revisions.length - 1}
              value=${revisions.indexOf(chosen)} onInput=${(event) => choose(revisions[event.target.value])} />
            <${GanttTools} state=${state} />
          </div>
          <${GanttChart} state=${state} now=${shown?.chart.now} nowLabel="then" highlighted=${shown?.moved} />
        </div>
        <aside class="stack halves">
          <div class="card stack">
            <h2>Last ${span}</h2>
            <div class="revisions"><${List} items=${revisions.toReversed()} line=${entry} limit=${200} /></div>
            <div>${earlier}</div>
          </div>
          <div class="card stack" tabindex="0">${shown && html`<${Details} state=${state} shown=${shown} />`}</div>
        </aside>
      </div>
    </div>`;
}

function Details({ state: { gantt, selected, found, search }, shown: { revision, moves } }) {
  if (selected) {
    return html`<${BarFacts} bar=${selected} /><div><${Button} action=${() => gantt.select(undefined)}>Back<//></div>`;
  }
  if (found?.length === 0) return html`<p>Nothing in this plan matches “${search.trim()}”.</p>`;
  return html`
    <h2>Revision ${revision.number}</h2>
    <p>${revision.summary}</p>
    <${Table} key=${revision.number} headings=${["Operation", "Move"]} items=${moves} row=${moveRow} />`;
}

function moveRow({ kind, before, after = before }) {
  const name = `${after.job} ${after.operation}`;
  if (!after.startTime) return [name, after.note];
  const arrow = (from, to) => (from && from !== to ? `${from} → ${to}` : to);
  const isHandover = kind === "MOVE_KIND_REASSIGNED" && before.resource === after.resource;
  const place = isHandover
    ? arrow(before.operator ?? "nobody", after.operator ?? "nobody")
    : arrow(before?.resource, after.resource);
  const [from, to] = [fromApi(before?.startTime), fromApi(after.startTime)];
  const withSeconds = from !== to && Math.abs(to - from) < 120;
  return [name, `${word(kind)}: ${place}, ${arrow(moment(from, withSeconds), moment(to, withSeconds))}`];
}
