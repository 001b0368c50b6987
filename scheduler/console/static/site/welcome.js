// What a new site is asked: its time zone and its hours.

import { may } from "../lib/access.js";
import { changeSite } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { toast } from "../lib/toast.js";
import { Button, html } from "../lib/widgets.js";
import { useEffect, useState } from "../vendor/hooks.js";
import { byName, saveSite } from "./entries.js";
import { browserZone, ZoneField } from "./hours.js";
import { newShift, ShiftFields, shiftText } from "./shifts.js";

const CALENDAR = "plant";

/**
 * A site that nobody has touched takes this browser's zone. The question for the hours then shows
 * until the site has a calendar or a file, or this browser has been told that it never closes.
 */
export function Welcome({ status: { site, revision, hasHours, timezone } }) {
  const [isAnswered, setAnswered] = useState(localStorage.getItem("neverCloses") !== null);
  const isUntouched = !site && !revision;
  useEffect(() => {
    if (isUntouched && may("UpdateSite")) takeBrowserZone().catch(({ message }) => toast(message));
  }, []);
  if (hasHours || isAnswered || !may("UpdateSite")) return null;
  function neverClose() {
    localStorage.setItem("neverCloses", "");
    setAnswered(true);
  }
  return html`
    <div class="card notice row" id="welcome">
      <p class="summary">
        <b>When does your plant work?</b> Until you say, it is planned round the clock. Its time zone is ${timezone}.
      </p>
      <${Button} class="primary" action=${() => askForHours(site ? timezone : browserZone())}>Set the hours<//>
      <${Button} action=${neverClose}>It never closes<//>
    </div>`;
}

const takeBrowserZone = () =>
  changeSite((site) => !site.timezone && { site: { timezone: browserZone() }, updateMask: "timezone" });

function askForHours(timezone) {
  const [draft, shifts] = [{ timezone }, [newShift()]];
  function withHours(site) {
    const given = (entries) =>
      Object.fromEntries(byName(entries).map(([name, entry]) => [name, { calendar: CALENDAR, ...entry }]));
    const calendars = { ...site.calendars, [CALENDAR]: { shifts: shifts.map(shiftText) } };
    return {
      ...draft,
      calendars,
      defaultCalendar: CALENDAR,
      resources: given(site.resources),
      operators: given(site.operators),
    };
  }
  openDialog({
    title: "When does your plant work?",
    content: html`<${ZoneField} draft=${draft} /><${ShiftFields} shifts=${shifts} />`,
    hint: "These hours hold for every machine. The Site page has holidays, and other hours for single machines.",
    action: "Save",
    submit: () => saveSite("Set the plant's hours", withHours),
  });
}
