// What would make a job on time: options that the planner has tried, with their cost to the others.

import { call } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { deadline, fromApi, length, moment } from "../lib/time.js";
import { Button, good, html } from "../lib/widgets.js";
import { capital, count } from "../lib/words.js";
import { costOf, mayPlan, showPreview } from "./scenarios.js";

/** They are tried anew when `version` changes. That takes the planner a while, so it should be seldom. */
export function Remedies({ job, version = "" }) {
  const key = `${job}\n${version}`;
  const load = () => call("ListRemedies", { name: `jobs/${job}` }).catch(({ message }) => ({ message }));
  const answer = useLoad(async () => ({ key, ...(await load()) }), key);
  if (answer?.key !== key) return html`<p class="muted">Trying what would help ${job}…</p>`;
  if (answer.message) return html`<p class="fault">${answer.message}</p>`;
  const { remedies = [], tried = [], finishTime, targetTime } = answer;
  const nothing = `Nothing that was tried ends ${job} sooner.`;
  return html`
    ${targetTime && html`<p class="muted">${job} is needed by ${deadline(fromApi(targetTime))}.</p>`}
    ${remedies.map((remedy) => html`<${Remedy} remedy=${remedy} end=${fromApi(finishTime)} />`)}
    ${!remedies.length && html`<p>${nothing}</p>`}
    ${tried.length > 0 && html`<details><summary>Tried in vain: ${tried.length}</summary><ul>${tried.map((text) => html`<li>${text}</li>`)}</ul></details>`}`;
}

function Remedy({ remedy, end }) {
  const { text, onTime, effects = [] } = remedy;
  const [title, finish] = [capital(text).replace(/\.$/, ""), fromApi(remedy.finishTime)];
  const delayed = effects.filter((effect) => fromApi(effect.afterTime) > fromApi(effect.beforeTime)).length;
  return html`
    <div class="row boxed">
      <div class="summary">
        <b>${title}</b>
        <p>Ends ${moment(finish)}${end && `, ${length(end - finish)} sooner`}. ${onTime ? good("On time.") : "That is not enough."}</p>
        <p>${delayed > 0 && `It delays ${count(delayed, "other job")}. `}${costOf(effects)}</p>
      </div>
      ${mayPlan() && html`<${Button} aria-label="Do it: ${title}" action=${() => showPreview({ title }, remedy)}>Do it…<//>`}
    </div>`;
}
