// How the live plan is made.

import { openDialog } from "../lib/dialog.js";
import { choosing, DraftField } from "../lib/forms.js";
import { length } from "../lib/time.js";
import { Choice, Facts, html } from "../lib/widgets.js";
import { AddButton, saveSite } from "./entries.js";
import { calendarOptions } from "./hours.js";

const OBJECTIVES = {
  tardiness: "The fewest minutes late, by weight",
  gain: "The highest gain of the jobs on time",
  makespan: "The earliest end of all work",
};
const PLANNERS = {
  default: "Search for the best plan",
  spectral: "Spectral clustering alone",
  edf: "Earliest deadline first",
  mbf: "Maximum benefit first",
};
const DURATIONS = { learned: "Corrected by pace and history", standard: "The standard times" };
/** A protobuf duration, typed in hours. */
const HOURS = [(text) => Number.parseFloat(text) / 3600, (text) => `${Math.round(3600 * text)}s`];

export function Settings({ site }) {
  const {
    objective = "tardiness",
    planner = "default",
    durations = "learned",
    freezeMinutes,
    toleranceMinutes = 5,
    justInTime,
  } = site.planning ?? {};
  const pairs = [
    ["Aim", OBJECTIVES[objective]],
    ["Method", PLANNERS[planner]],
    ["Durations", DURATIONS[durations]],
    [
      "Frozen time",
      freezeMinutes ? `Work that starts within ${length(60 * freezeMinutes)} keeps its machine and its order` : "None",
    ],
    ["Tolerance", `A drift of up to ${toleranceMinutes} min does not change the plan`],
    [
      "Just in time",
      justInTime
        ? `Jobs aim to end ${length(Number.parseFloat(justInTime))} before they are due`
        : "Off: jobs start as soon as they can",
    ],
    [
      "New machines",
      site.defaultCalendar ? `Work the calendar ${site.defaultCalendar}` : "Work the hours that most others do",
    ],
  ];
  return html`
    <section class="card stack">
      <div class="row"><h2 class="grow">Planning</h2><${AddButton} action=${() => edit(site)}>Change the settings<//></div>
      <${Facts} pairs=${pairs} />
    </section>`;
}

function edit(site) {
  const planning = { ...site.planning };
  const draft = { planning, defaultCalendar: site.defaultCalendar };
  const content = html`
    <div class="row fields">
      <${Choice} label="Aim" options=${Object.entries(OBJECTIVES)} ...${choosing(planning, "objective")} />
      <${Choice} label="Method" options=${Object.entries(PLANNERS)} ...${choosing(planning, "planner")} />
      <${Choice} label="Durations" options=${Object.entries(DURATIONS)} ...${choosing(planning, "durations")} />
    </div>
    <div class="row fields">
      <${DraftField} label="Frozen time, min" of=${planning} name="freezeMinutes" as="number" placeholder="0" />
      <${DraftField} label="Tolerance, min" of=${planning} name="toleranceMinutes" as="number" placeholder="5" />
      <${DraftField} label="Just in time: hours to spare" of=${planning} name="justInTime" as=${HOURS} type="number" min="0"
        step="any" placeholder="off" />
    </div>
    <${Choice} label="Hours of new machines" options=${calendarOptions(site, "As most others")} ...${choosing(draft, "defaultCalendar")} />`;
  const title = "Change the planning settings";
  openDialog({ title, content, action: "Save", submit: () => saveSite(title, () => draft) });
}
