// How the plant is doing: jobs on time, load by resource, and how good the estimates are.

import { read, whenChanged } from "./api.js";
import { count, fill, h, table } from "./dom.js";
import { length } from "./time.js";

const percent = (share) => `${Math.round(100 * share)}%`;

export function figuresPage() {
  const element = h(".page.narrow");
  const load = whenChanged(async () => {
    const figures = await read("figures");
    fill(
      element,
      h(
        ".tiles",
        {},
        onTime(`Finished on time, last ${figures.days} days`, figures.finished, figures.finishedLate),
        onTime("Planned to finish on time", figures.planned, figures.plannedLate),
      ),
      card(`Estimates, last ${figures.days} days`, accuracy(figures.accuracy)),
      card(`Load, next ${figures.loadDays} days`, loads(figures.loads)),
    );
  });
  return { element, update: (status) => load(Math.floor(status.now / 30)) };
}

const card = (title, ...content) => h("section.card.stack", {}, h("h2", {}, title), content);

function onTime(title, jobs, late) {
  const detail = jobs ? `${(jobs - late).toLocaleString()} of ${count(jobs, "job")} with a due time` : "No job with a due time.";
  // Rounded down, so that 100% means all.
  return card(title, h("p.figure", {}, jobs ? `${Math.floor((100 * (jobs - late)) / jobs)}%` : "–"), h("p.muted", {}, detail));
}

function accuracy(recipes) {
  if (!recipes.length) return h("p.muted", {}, "None yet. An estimate is judged once its operation has finished.");
  const row = (recipe) => [
    recipe.recipe,
    recipe.operations,
    length(recipe.camera_error_s),
    length(recipe.standard_error_s),
    recipe.better === "camera" ? h("span.good", {}, "✓ camera") : recipe.better,
    recipe.in_range_percent === null ? "" : `${recipe.in_range_percent}%`,
  ];
  return table(["Recipe", "Operations", "Camera is off by", "Standard is off by", "Better", "Within the 80% range"], recipes.map(row));
}

function loads(resources) {
  if (!resources.length) return h("p.muted", {}, "There are no resources yet.");
  const row = ({ resource, busy, open }) => {
    const share = open ? busy / open : 0;
    return [resource, h("meter", { value: share, ariaLabel: resource }), open ? percent(share) : "closed", `${(busy / 3600).toFixed(1)} of ${Math.round(open / 3600)} h`];
  };
  return table(["Resource", "Share of open time", "", "Booked"], resources.map(row));
}
