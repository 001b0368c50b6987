// One resource's work, now and next, with buttons for a tablet at the station.

import { caller, may } from "../lib/access.js";
import { activityOf } from "../lib/activity.js";
import { read } from "../lib/api.js";
import { useLoad, useSettled } from "../lib/hooks.js";
import { PrintButton } from "../lib/printing.js";
import { period } from "../lib/time.js";
import { Button, bad, Choice, Exports, Field, html, List, Table } from "../lib/widgets.js";
import { capital, joined, naturally } from "../lib/words.js";
import { finish, finishAll, pause, report, start, startElsewhere, TakeBack } from "../station/bookings.js";
import { NextCard, RunningCard } from "../station/cards.js";
import { DispatchSheet } from "../station/sheet.js";
import { amount, nameOf, pauseOf, when } from "../station/words.js";
import { useState } from "../vendor/hooks.js";

const [REFRESH_S, ROWS] = [30, 20];

const linkTo = (resource) => `#station?${new URLSearchParams({ resource })}`;

export function StationPage({ status, query }) {
  const own = caller().stations;
  const load = async () => (own.length ? own : Object.keys(await read("resources")));
  const names = useLoad(load, `${status.site} ${status.revision}`)?.toSorted(naturally);
  if (!names) return null;
  const resource = own.length === 1 ? own[0] : query.get("resource");
  if (resource && (!own.length || own.includes(resource)))
    return html`<${Station} ...${{ resource, names, status }} />`;
  if (!names.length)
    return html`<p class="card empty">There are no resources yet. They come with the site or the first orders.</p>`;
  const tile = (name) => html`
    <a class="card station" href=${linkTo(name)}>
      <strong>${name}</strong>
      <span class="muted">${joined([Object.hasOwn(status.running, name) && "▶ At work", activityOf(status, name)])}</span>
    </a>`;
  return html`<div class="page narrow"><h2>Choose a station</h2><div class="tiles small">${names.map(tile)}</div></div>`;
}

/** Other stations' estimates come every second, and matter here only through the plan. */
function useStation(status, query) {
  const key = [status.shape, status.running[query.resource], Math.floor(status.now / REFRESH_S)].join();
  const load = () =>
    read(`station?${new URLSearchParams(query)}`).catch((refusal) => {
      if (refusal.details.field !== "resource") throw refusal;
      return { fault: refusal.message, tasks: [], bookings: [] };
    });
  const station = useLoad(load, key);
  // After a tap on Start, the following job's Start moves under the finger.
  const layout =
    station &&
    [...station.tasks.slice(0, ROWS), ...station.bookings].map((one) => [nameOf(one), one.isRunning, one.isSettingUp]);
  return [station, !useSettled(layout?.join())];
}

function Station({ resource, names, status }) {
  const [station, disabled] = useStation(status, { resource });
  if (!station) return null;
  if (station.fault) return html`<p class="card empty">${station.fault}. <a href="#station">Choose a station</a></p>`;
  const [{ now }, { tasks, isBatch, isWatched }] = [status, station];
  const running = tasks.filter((task) => task.isRunning);
  const waiting = tasks.slice(running.length);
  const next = waiting.filter((task, n) => n === 0 || (isBatch && task.start && task.start === waiting[0].start));
  const later = waiting.slice(next.length);
  const others = next.length === 1 ? next[0].eligible.filter((name) => name !== resource && names.includes(name)) : [];
  const button = (label, action, kind = "") =>
    may("Book") && html`<${Button} key=${label} class=${kind} ...${{ action, disabled }}>${label}<//>`;
  const runningCard = (task) => html`
    <${RunningCard} key=${nameOf(task)} ...${{ task, now, isWatched }}>
      <div class="row">
        ${task.isSettingUp && button("Start the work", () => start(isBatch ? running : [task], resource), "primary")}
        ${button("Finish", () => finish(task), task.isSettingUp ? "" : "primary")}
        ${task.quantity > 0 && button("Progress", () => report(task))}
        ${button("Pause", () => pause(task))}
      </div>
    <//>`;
  const laterRow = (task) => [
    described(task),
    period(task.start, task.end),
    button("Start", () => start([task], resource)),
  ];
  const notices = html`<${Notices} ...${{ resource, station }} />`;
  const sheet = () =>
    html`<${DispatchSheet} ...${{ resource, tasks, now }}><${Notices} ...${{ resource, station }} limit=${Infinity} /><//>`;
  const go = (event) => location.assign(linkTo(event.target.value));
  return html`
    <div class="page narrow">
      <div class="row fields">
        ${names.length > 1 ? html`<${Choice} label="Station" options=${names} initial=${resource} onChange=${go} />` : html`<p class="figure">${resource}</p>`}
        <p class="grow activity">${activityOf(status, resource)}</p>
        <${PrintButton} sheet=${sheet} />
        ${may("GetPlan") && html`<${Exports} table="plan" name="dispatch-list" query=${new URLSearchParams({ resource })} />`}
      </div>
      ${notices}
      ${!tasks.length && html`<p class="card empty">Nothing is planned for ${resource}.</p>`}
      ${isBatch && running.length > 1 && html`<p class="row task">${button("Finish the batch", () => finishAll(running), "primary")}</p>`}
      ${running.map(runningCard)}
      ${
        next.length > 0 &&
        html`
          <${NextCard} tasks=${next} now=${now}>
            <div class="row">
              ${next[0].setup && button("Set up", () => start(next, resource, true), running.length ? "" : "primary")}
              ${button(next.length > 1 ? "Start the batch" : "Start", () => start(next, resource), running.length || next[0].setup ? "" : "primary")}
              ${others.length > 0 && button("Start on…", () => startElsewhere(next[0], others))}
            </div>
          <//>`
      }
      <${Bookings} bookings=${station.bookings} ...${{ now, disabled }} />
      ${later.length > 0 && html`<div class="card stack"><${Table} headings=${["After that", "Planned", ""]} items=${later} row=${laterRow} limit=${ROWS} /></div>`}
      ${may("Book") && html`<${OtherWork} ...${{ resource, status }} />`}
    </div>`;
}

const described = (task) => html`
  ${nameOf(task)} ${task.isLate && bad("late")}
  <small class="muted">${joined([task.part, task.quantity && `${amount(task.quantity)} pieces`, pauseOf(task)])}</small>`;

/** The resource's downtimes, and the held and cancelled jobs that could have come to it. */
function Notices({ resource, station: { downtimes, stoppedJobs, tasks, isCut }, limit = 3 }) {
  const jobs = stoppedJobs.toSorted((a, b) => b.runs - a.runs || naturally(a.job, b.job));
  const notices = [
    ...downtimes
      .toSorted(([a], [b]) => a - b)
      .map(([start, end, reason]) => `${resource} is down ${period(start, end)}: ${reason}`),
    ...jobs.map(({ job, state, reason, runs }) =>
      joined(
        [joined([`${job} is ${state}`, reason], ": "), runs && state === "cancelled" && "Stop the work on it."],
        ". ",
      ),
    ),
    ...(isCut ? [`Only the first ${amount(tasks.length)} operations are listed.`] : []),
  ];
  const line = (notice) => html`<p>! ${notice}</p>`;
  return (
    notices.length > 0 && html`<div class="card notice"><${List} items=${notices} line=${line} limit=${limit} /></div>`
  );
}

function Bookings({ bookings, now, disabled }) {
  const row = (booking) => {
    const { kind, good, reason, isByCamera } = booking;
    const details = [good !== null && `${amount(good)} good`, reason, isByCamera && "by the camera"];
    return [
      html`${capital(kind)} of ${nameOf(booking)}<small class="muted">${joined(details)}</small>`,
      when(booking.time, now),
      may("Book") && html`<${TakeBack} ...${{ booking, disabled }} />`,
    ];
  };
  const table = html`<${Table} headings=${["Last booked here", "At", ""]} items=${bookings} row=${row} />`;
  return bookings.length > 0 && html`<div class="card" id="booked">${table}</div>`;
}

function OtherWork(props) {
  const [isOpen, setOpen] = useState(false);
  return html`
    <details class="card" onToggle=${({ target }) => setOpen(target.open)}>
      <summary>Take over work that is planned elsewhere</summary>
      ${isOpen && html`<${PlannedElsewhere} ...${props} />`}
    </details>`;
}

function PlannedElsewhere({ resource, status }) {
  const [station, disabled] = useStation(status, { resource, elsewhere: "" });
  const [search, setSearch] = useState("");
  if (!station) return null;
  if (!station.tasks.length) return html`<p class="muted">${resource} can run nothing that is planned elsewhere.</p>`;
  const wanted = search.trim().toLowerCase();
  const found = station.tasks.filter((task) => `${nameOf(task)} ${task.part}`.toLowerCase().includes(wanted));
  const row = (task) => [
    described(task),
    joined([task.resource, period(task.start, task.end)], ", "),
    html`<${Button} disabled=${disabled} action=${() => start([task], resource)}>Start here<//>`,
  ];
  return html`
    <div class="stack">
      <${Field} label="Find a job or a part" type="search" onInput=${({ target }) => setSearch(target.value)} />
      ${found.length ? html`<${Table} headings=${["Work", "Planned", ""]} items=${found} row=${row} limit=${ROWS} />` : html`<p>Nothing matches “${search}”.</p>`}
    </div>`;
}
