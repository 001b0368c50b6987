// The plan page: the chart, and beside it what needs attention or why the chosen job ends when it does.

import { GanttChart, GanttTools, useGantt } from "../chart/components.js";
import { loadChart } from "../chart/layout.js";
import { LEGEND } from "../chart/paint.js";
import { PrintedChart } from "../chart/print.js";
import { activityOf } from "../lib/activity.js";
import { call, list, readBlob } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { PrintButton } from "../lib/printing.js";
import { fromApi, moment } from "../lib/time.js";
import { toast } from "../lib/toast.js";
import { Button, Exports, html } from "../lib/widgets.js";
import { count } from "../lib/words.js";
import { JobDetails } from "../plan/details.js";
import { editDowntime } from "../plan/downtimes.js";
import { pin } from "../plan/jobs.js";
import { quote, rushOrder } from "../plan/new_orders.js";
import { NoMatch, Overview } from "../plan/overview.js";
import { mayPlan, UndoButton } from "../plan/scenarios.js";
import { Welcome } from "../site/welcome.js";
import { useEffect, useMemo, useState } from "../vendor/hooks.js";

const PICTURE_MS = 100;
const FORECAST_S = 30;

/** The jobs at risk, by id. They come after the chart, which must not wait for them. */
async function loadRisks(chart) {
  const entries = chart ? await list("ListChances", "entries", { atRiskOnly: true }).catch(() => []) : [];
  return new Map(entries.map((entry) => [entry.job, entry]));
}

export function PlanPage({ status, query }) {
  const { now, work } = status;
  const period = Math.floor(now / FORECAST_S);
  const chart = useLoad(loadChart, `${work}.${period}`);
  const risks = useLoad(() => loadRisks(chart), `${chart?.revision}.${chart?.shape}.${period}`);
  const state = useGantt(chart, query.get("job") ?? "");
  const { gantt, selected, found } = state;
  const open = useMemo(() => chart?.bars.filter((bar) => !bar.isOver), [chart]);
  const move = (bar, resource, start) => pin(chart, bar, resource, start).catch((failure) => toast(failure.message));
  const captions = new Map(status.stations?.map(({ name }) => [name, activityOf(status, name)]));
  const button = (label, action) => html`<${Button} disabled=${!chart} action=${() => action(chart, now)}>${label}<//>`;
  let details = chart && html`<${Overview} ...${{ gantt, chart, open, risks, status }} />`;
  if (selected) details = html`<${JobDetails} key=${selected.job} ...${{ gantt, chart }} bar=${selected} />`;
  else if (found?.length === 0) details = html`<${NoMatch} name=${state.search.trim()} work=${work} />`;
  return html`
    <div class="page full">
      <${Welcome} status=${status} />
      <div class="row tools">
        <div class="row"><${GanttTools} state=${state} /></div>
        <span class="muted grow whole">${chart && `Revision ${chart.revision} · ${count(open.length, "operation")}`}</span>
        <div class="row actions">
          <${UndoButton} />
          ${mayPlan() && [button("Add downtime", editDowntime), button("Rush order", rushOrder), button("Quote", quote)]}
          <${PrintButton} sheet=${() => chart && html`<${PrintedChart} gantt=${gantt} />`} />
          <${Exports} table="plan" />
        </div>
      </div>
      <div class=${status.picture ? "split pictured" : "split"}>
        <div class="stack">
          ${status.revisionPosition > 0 && html`<${LatestRevision} position=${status.revisionPosition} />`}
          <${GanttChart} state=${state} now=${now} captions=${captions} risks=${risks} onMove=${mayPlan() ? move : undefined} />
          <p class="legend">${LEGEND}</p>
        </div>
        <aside class="stack" tabindex="0">
          ${status.picture && html`<${Picture} />`}
          <div class="card stack" aria-live="polite">${details}</div>
        </aside>
      </div>
    </div>`;
}

function LatestRevision({ position }) {
  const page = useLoad(() => call("ListRevisions", { afterPosition: position - 1, pageSize: 1 }), position);
  const [revision] = page?.revisions ?? [];
  if (!revision) return null;
  return html`<p class=${revision.quiet ? "card muted" : "card"}><a href="#changes">${moment(fromApi(revision.recordTime), true)}</a> ${revision.summary}</p>`;
}

/** The demo's annotated video, as one still after another. */
function Picture() {
  const [source, setSource] = useState("");
  useEffect(() => () => URL.revokeObjectURL(source), [source]);
  useEffect(() => {
    let isShown = true;
    (async () => {
      while (isShown) {
        const still = await readBlob("picture").catch(() => undefined);
        if (still?.size && isShown) setSource(URL.createObjectURL(still));
        await new Promise((resume) => setTimeout(resume, PICTURE_MS));
      }
    })();
    return () => {
      isShown = false;
    };
  }, []);
  return source && html`<img class="picture" src=${source} alt="What the camera sees" />`;
}
