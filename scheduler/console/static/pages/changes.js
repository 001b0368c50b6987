// The latest revisions, each in a sentence, and a slider that replays the plan through them.

import { GanttChart, GanttTools, useGantt } from "../chart/components.js";
import { keyOf, loadChart } from "../chart/layout.js";
import { call, list, read } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { deadline, fromApi, moment } from "../lib/time.js";
import { Button, Check, html, List, Table } from "../lib/widgets.js";
import { count, word } from "../lib/words.js";
import { BarFacts } from "../plan/details.js";
import { useRef, useState } from "../vendor/hooks.js";

const MOST_DAYS = 343;
/** Work that is retimed by less is only counted. */
const SLIGHT_S = 60;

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
  const [chart, { moves: all = [] }] = await Promise.all([
    loadChart(revision.position),
    call("CompareRevisions", between),
  ]);
  const moves = all.filter((move) => !isSlight(move));
  const isMinor = (move) => Number(move.kind === "MOVE_KIND_RETIMED");
  moves.sort((a, b) => isMinor(a) - isMinor(b));
  const moved = new Set(moves.map(({ after, before }) => keyOf(after ?? before)));
  return { revision, chart, moves, slight: all.length - moves.length, moved };
}

function isSlight({ kind, before, after }) {
  const shift = (time) => Math.abs(fromApi(after[time]) - fromApi(before[time]));
  return kind === "MOVE_KIND_RETIMED" && shift("startTime") < SLIGHT_S && shift("endTime") < SLIGHT_S;
}

function Replay({ revisions, span, earlier }) {
  // While none is chosen, the latest is shown.
  const [number, setNumber] = useState("");
  const [showsQuiet, setShowsQuiet] = useState(false);
  const chosen = revisions.find((revision) => revision.number === number) ?? revisions.at(-1);
  const isFolded = (revision) => revision.quiet && !revision.confirmed && revision !== chosen;
  const listed = revisions.filter((revision) => showsQuiet || !isFolded(revision)).reverse();
  const folded = revisions.filter(isFolded).length;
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
            ${folded > 0 && html`<${Check} label="Show ${folded} that asked nothing of anybody" checked=${showsQuiet} onChange=${() => setShowsQuiet(!showsQuiet)} />`}
            <div class="revisions"><${List} items=${listed} line=${entry} limit=${200} /></div>
            <div>${earlier}</div>
          </div>
          <div class="card stack" tabindex="0">${shown && html`<${Details} state=${state} shown=${shown} />`}</div>
        </aside>
      </div>
    </div>`;
}

function Details({ state: { gantt, selected, found, search }, shown: { revision, moves, slight } }) {
  if (selected) {
    return html`<${BarFacts} bar=${selected} more=${[["Job due", deadline(selected.due)]]} /><div><${Button} action=${() => gantt.select(undefined)}>Back<//></div>`;
  }
  if (found?.length === 0) return html`<p>Nothing in this plan matches “${search.trim()}”.</p>`;
  return html`
    <h2>Revision ${revision.number}</h2>
    <p>${revision.summary}</p>
    ${moves.length > 0 && html`<${Table} key=${revision.number} headings=${["Operation", "Move"]} items=${moves} row=${moveRow} />`}
    ${slight > 0 && html`<p class="muted">Moved by seconds, and not listed: ${count(slight, "operation")}.</p>`}`;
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
  if (from === to && before.endTime !== after.endTime && kind === "MOVE_KIND_RETIMED")
    return [name, `ends: ${place}, ${arrow(moment(fromApi(before.endTime)), moment(fromApi(after.endTime)))}`];
  const withSeconds = from !== to && Math.abs(to - from) < 120;
  return [name, `${word(kind)}: ${place}, ${arrow(moment(from, withSeconds), moment(to, withSeconds))}`];
}
