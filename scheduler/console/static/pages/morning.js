// The morning page: what has changed, which jobs are late or at risk, what would help, and the bottleneck.

import { list, read } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { day, deadline, fromApi, length, moment } from "../lib/time.js";
import { Button, bad, good, html, Table } from "../lib/widgets.js";
import { count, joined, likely, naturally, percent } from "../lib/words.js";
import { worstChance } from "../plan/overview.js";
import { Remedies } from "../plan/remedies.js";
import { UndoButton } from "../plan/scenarios.js";
import { Welcome } from "../site/welcome.js";
import { useEffect, useState } from "../vendor/hooks.js";

const DAY_S = 86400;
/** After so long away, the planner's next look is a new one. A reload or a visit to the chart is not. */
const AWAY_S = 1800;
const REFRESH_S = 60;
/** With more open jobs than this, trying options takes the planner long, and waits to be asked for. */
const TRIED_UNASKED = 300;

/** The time at which the news begin, and a function that moves it. This browser keeps it. */
function useLastLook(now) {
  const [read, setRead] = useState(() => JSON.parse(localStorage.getItem("lastLook") ?? "null"));
  const look = read && read.at <= now + AWAY_S ? read : { since: now - DAY_S, at: now };
  const since = now - look.at > AWAY_S ? look.at : look.since;
  function keep(next) {
    localStorage.setItem("lastLook", JSON.stringify(next));
    setRead(next);
  }
  useEffect(() => {
    if (!document.hidden) keep({ since, at: now });
  }, [now]);
  return [since, (time) => keep({ since: time, at: now })];
}

export function MorningPage({ status }) {
  const { now, revision, work } = status;
  const [since, markRead] = useLastLook(now);
  // The first part of `work` differs with each change of orders or of the plant, and not with estimates.
  const shape = work.split(".")[0];
  const version = `${shape}.${revision}.${Math.floor(now / REFRESH_S)}`;
  const morning = useLoad(() => read(`morning?since=${since}`), `${since} ${version}`);
  const chances = useLoad(() => list("ListChances", "entries"), version);
  return html`
    <div class="page narrow wide">
      <${Welcome} status=${status} />
      ${
        morning &&
        html`
        <div class="tiles halves-wide">
          <${News} morning=${morning} markRead=${markRead} />
          <${Bottleneck} ...${morning} />
        </div>`
      }
      ${morning && chances && html`<${Troubles} ...${{ morning, chances, shape }} />`}
    </div>`;
}

function News({ morning: { since, until, news }, markRead }) {
  return html`
    <section class="card stack" id="news">
      <div class="row">
        <h2 class="title">Since ${moment(since)}</h2>
        <${UndoButton} />
        ${news.length > 0 && html`<${Button} action=${() => markRead(until)}>Mark as read<//>`}
      </div>
      ${news.length ? html`<ul>${news.map((text) => html`<li>${text}</li>`)}</ul>` : html`<p>Nothing of note has changed.</p>`}
      <a href="#changes">Each revision, with its cause</a>
    </section>`;
}

function Bottleneck({ days, loads }) {
  if (!loads.length)
    return html`<section class="card"><h2>No work is planned for the next ${days.length} days</h2></section>`;
  const [first] = loads;
  const hours = (seconds) => +(seconds / 3600).toFixed(1);
  const cell = ([busy, open]) => {
    const share = Math.min(busy / open, 1);
    return open
      ? html`<div class="load" style=${{ "--share": percent(share) }} title="${hours(busy)} of ${hours(open)} h">${percent(share)}</div>`
      : html`<div class="load closed">closed</div>`;
  };
  const headings = ["", ...days.map((time) => day(time).split(" ", 2).join(" "))];
  return html`
    <section class="card stack" id="loads">
      <h2>The bottleneck is ${first.resource}</h2>
      <p>The plan takes ${percent(first.share)} of its open time in these ${days.length} days.</p>
      <${Table} headings=${headings} items=${loads} row=${({ resource, days }) => [resource, ...days.map(cell)]} />
    </section>`;
}

/** Each late job and each at risk: those with a promise first, and then by the date on which they are needed. */
function troublesIn({ late, held }, chances) {
  const [lateJobs, heldJobs] = [new Map(late), new Map(held)];
  return chances
    .map((entry) => {
      const [due, promise, end] = [entry.dueTime, entry.promiseTime, entry.forecastTime].map(fromApi);
      const needed = Math.min(
        due ?? lateJobs.get(entry.job) ?? heldJobs.get(entry.job) ?? Infinity,
        promise ?? Infinity,
      );
      const isHeld = heldJobs.has(entry.job);
      return { ...entry, due, promise, end, needed, isHeld, isLate: lateJobs.has(entry.job) || end > needed };
    })
    .filter((job) => job.isLate || job.chance?.atRisk || (job.isHeld && job.needed < Infinity))
    .sort((a, b) => Number(!a.promise) - Number(!b.promise) || a.needed - b.needed || naturally(a.job, b.job));
}

function Troubles({ morning, chances, shape }) {
  const [chosen, setChosen] = useState("");
  const jobs = troublesIn(morning, chances);
  if (!morning.jobs)
    return html`<p class="card empty">There is no work yet. <a href="#orders">Upload your orders</a> to get a plan.</p>`;
  if (!jobs.length)
    return html`<p class="card">${good(`None of ${count(morning.jobs, "open job")} is late or at risk.`)}</p>`;
  const helpable = jobs.filter((job) => job.end);
  const helped =
    helpable.find(({ job }) => job === chosen) ?? (morning.jobs <= TRIED_UNASKED ? helpable[0] : undefined);
  const outlook = (job) => {
    if (!job.end) return bad(job.isHeld ? "on hold" : "has no place");
    return job.isLate
      ? bad(`${length(job.end - job.needed)} late`)
      : html`<span class="risk">? ${likely(worstChance(job))}</span>`;
  };
  const row = (job) => [
    html`<a href="#plan?${new URLSearchParams({ job: job.job })}">${job.job}</a>`,
    outlook(job),
    joined([deadline(job.needed), job.needed === job.promise && "promised"], ", "),
    moment(job.end),
    job.end &&
      html`<${Button} aria-label="Options for ${job.job}" aria-pressed=${job === helped} action=${() => setChosen(job.job)}>Options<//>`,
  ];
  const [late, held] = [
    jobs.filter((job) => job.isLate).length,
    jobs.filter((job) => job.isHeld && !job.isLate).length,
  ];
  const numbers = [`${late} late`, `${jobs.length - late - held} at risk`, held && `${held} on hold`];
  return html`
    <div class="tiles halves-wide">
      <section class="card stack" id="troubles">
        <h2>Of ${count(morning.jobs, "open job")}: ${joined(numbers, ", ")}</h2>
        <${Table} headings=${["Job", "Outlook", "Needed by", "Ends", ""]} items=${jobs} row=${row} limit=${10} />
      </section>
      ${
        helped &&
        html`
        <section class="card stack" id="remedies" aria-live="polite">
          <h2>What would help ${helped.job}</h2>
          <${Remedies} job=${helped.job} version=${shape} />
        </section>`
      }
    </div>`;
}
