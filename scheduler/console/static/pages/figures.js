// How the plant is doing: jobs on time, load by resource, and how good the estimates are.

import { cycleTime } from "../lib/activity.js";
import { list, read } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { length } from "../lib/time.js";
import { good, html, Table } from "../lib/widgets.js";
import { count, joined, naturally, percent } from "../lib/words.js";

const REFRESH_S = 30;

export function FiguresPage({ status }) {
  const figures = useLoad(() => read("figures"), `${status.revision} ${Math.floor(status.now / REFRESH_S)}`);
  const wrong = useLoad(() => list("ListDurations", "durations", { wrongOnly: true }), status.revision) ?? [];
  if (!figures) return null;
  const { days, loadDays, planned } = figures;
  return html`
    <div class="page narrow">
      <div class="tiles">
        <${OnTime} title="Finished on time, last ${days} days" onTime=${figures.finished - figures.finishedLate} late=${figures.finishedLate} />
        <${OnTime} title="Planned to finish on time" onTime=${planned.on_time} late=${planned.late} undated=${planned.without_finish} />
      </div>
      <${Section} title="Load, next ${loadDays} days" row=${loadRow}
        items=${figures.loads.toSorted((a, b) => shareOf(b) - shareOf(a) || naturally(a.resource, b.resource))} limit=${10}
        headings=${["Resource", "Share of open time", "", "Work and setups"]} none="There are no resources yet." />
      ${
        figures.stations?.length > 0 &&
        html`
        <${Section} title="Stations, last ${days} days" items=${figures.stations} row=${stationRow}
          headings=${["Station", "Running", "Standing", "Stops", "Cycles", "Cycle", "Availability", "Performance"]} />`
      }
      ${figures.pauses.length > 0 && html`<${Section} title="Why work was paused, last ${days} days" items=${figures.pauses} row=${pauseRow} headings=${["Reason", "Times"]} limit=${10} />`}
      ${
        wrong.length > 0 &&
        html`<${Section} title="Standard times that are wrong" items=${wrong} row=${standardRow} limit=${20}
        headings=${["Part", "Operation", "Resource", "Runs", "A piece takes", "The setup takes"]} />`
      }
      <${Section} title="Estimates, last ${days} days" items=${figures.accuracy} row=${accuracyRow}
        headings=${["Recipe", "Operations", "Camera is off by", "Standard is off by", "Better", "Within the 80% range"]}
        none="None yet. An estimate is judged once its operation has finished." />
    </div>`;
}

function OnTime({ title, onTime, late, undated = 0 }) {
  const jobs = onTime + late + undated;
  const detail = joined(
    [
      `${onTime.toLocaleString("en")} of ${count(jobs, "job")} with a due time`,
      undated > 0 && `${undated.toLocaleString("en")} on hold or without a place`,
    ],
    "; ",
  );
  // Rounded down, so that 100% means all.
  return html`
    <section class="card stack">
      <h2>${title}</h2>
      <p class="figure">${jobs ? `${Math.floor((100 * onTime) / jobs)}%` : "–"}</p>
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

const pauseRow = ([reason, times]) => [reason || "No reason given", times];

const against = (learned = 0, standard = 0) =>
  learned + standard > 0 && html`${length(learned)}<small class="muted">standard ${length(standard)}</small>`;

const standardRow = (times) => [
  times.part,
  times.operation,
  times.resource,
  times.runs,
  against(times.learnedPieceSeconds, times.standardPieceSeconds),
  against(times.learnedSetupSeconds, times.standardSetupSeconds),
];

const accuracyRow = (recipe) => [
  recipe.recipe,
  recipe.operations,
  length(recipe.camera_error_s),
  length(recipe.standard_error_s),
  recipe.better === "camera" ? good("camera") : recipe.better,
  recipe.in_range_percent !== null && `${recipe.in_range_percent}%`,
];

const shareOf = ({ busy_s, open_s }) => (open_s ? busy_s / open_s : 0);

function loadRow(load) {
  const [{ resource, busy_s: busy, open_s: open }, share] = [load, shareOf(load)];
  const hours = `${(busy / 3600).toFixed(1)} of ${Math.round(open / 3600)} h`;
  return [resource, html`<meter value=${share} aria-label=${resource} />`, open ? percent(share) : "closed", hours];
}
