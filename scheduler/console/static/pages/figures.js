// How the plant is doing: jobs on time, load by resource, and how good the estimates are.

import { cycleTime } from "../lib/activity.js";
import { read } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { length } from "../lib/time.js";
import { good, html, Table } from "../lib/widgets.js";
import { count, naturally, percent } from "../lib/words.js";

const REFRESH_S = 30;

export function FiguresPage({ status }) {
  const figures = useLoad(() => read("figures"), Math.floor(status.now / REFRESH_S));
  if (!figures) return null;
  const { days, loadDays } = figures;
  return html`
    <div class="page narrow">
      <div class="tiles">
        <${OnTime} title="Finished on time, last ${days} days" jobs=${figures.finished} late=${figures.finishedLate} />
        <${OnTime} title="Planned to finish on time" jobs=${figures.planned} late=${figures.plannedLate} />
      </div>
      ${
        figures.stations?.length > 0 &&
        html`
        <${Section} title="Stations, last ${days} days" items=${figures.stations} row=${stationRow}
          headings=${["Station", "Running", "Standing", "Stops", "Cycles", "Cycle", "Availability", "Performance"]} />`
      }
      <${Section} title="Estimates, last ${days} days" items=${figures.accuracy} row=${accuracyRow}
        headings=${["Recipe", "Operations", "Camera is off by", "Standard is off by", "Better", "Within the 80% range"]}
        none="None yet. An estimate is judged once its operation has finished." />
      <${Section} title="Load, next ${loadDays} days" row=${loadRow}
        items=${figures.loads.toSorted((a, b) => naturally(a.resource, b.resource))}
        headings=${["Resource", "Share of open time", "", "Booked"]} none="There are no resources yet." />
    </div>`;
}

function OnTime({ title, jobs, late }) {
  const detail = `${(jobs - late).toLocaleString("en")} of ${count(jobs, "job")} with a due time`;
  // Rounded down, so that 100% means all.
  return html`
    <section class="card stack">
      <h2>${title}</h2>
      <p class="figure">${jobs ? `${Math.floor((100 * (jobs - late)) / jobs)}%` : "–"}</p>
      <p class="muted">${jobs ? detail : "No job with a due time."}</p>
    </section>`;
}

function Section({ title, none, ...table }) {
  const content = table.items.length ? html`<${Table} ...${table} />` : html`<p class="muted">${none}</p>`;
  return html`<section class="card stack"><h2>${title}</h2>${content}</section>`;
}

const stationRow = (station) => [
  station.station,
  length(station.running_s),
  length(station.standing_s),
  station.stops,
  station.cycles.toLocaleString("en"),
  station.cycle_s > 0 && `${cycleTime(station.cycle_s)}\u00a0±\u00a0${cycleTime(station.spread_s ?? 0)}`,
  station.availability_percent !== null && `${Math.round(station.availability_percent)}%`,
  station.performance_percent !== null &&
    `${Math.round(station.performance_percent)}% against ${station.performance_against}`,
];

const accuracyRow = (recipe) => [
  recipe.recipe,
  recipe.operations,
  length(recipe.camera_error_s),
  length(recipe.standard_error_s),
  recipe.better === "camera" ? good("camera") : recipe.better,
  recipe.in_range_percent !== null && `${recipe.in_range_percent}%`,
];

function loadRow({ resource, busy, open }) {
  const share = open ? busy / open : 0;
  const hours = `${(busy / 3600).toFixed(1)} of ${Math.round(open / 3600)} h`;
  return [resource, html`<meter value=${share} aria-label=${resource} />`, open ? percent(share) : "closed", hours];
}
