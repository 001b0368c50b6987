// Adding, changing, ending and removing the downtime of a machine or an operator.

import { fromApi, periodOf, toApi } from "../lib/time.js";
import { Button, Choice, html } from "../lib/widgets.js";
import { joined } from "../lib/words.js";
import { reasonField } from "./jobs.js";
import { mayPlan, TimeField, timeOf, tryDialog, tryScenario } from "./scenarios.js";

const USUAL_S = 7200;

const subjectOf = ({ resource, operator }) => resource ?? operator;

/** Without `was`, it adds one. */
export function editDowntime(chart, now, was) {
  const [start, end] = was ? [fromApi(was.startTime), fromApi(was.endTime)] : [now, now + USUAL_S];
  const keyOf = ({ name, isOperator }) => (isOperator ? `operator\n${name}` : name);
  const options = chart.rows.map((row) => [keyOf(row), row.isOperator ? `Operator ${row.name}` : row.name]);
  const initial = was && keyOf({ name: subjectOf(was), isOperator: was.operator });
  const content = html`
    <div class="row">
      <${Choice} label="Resource" name="subject" options=${options} initial=${initial} required />
      <${TimeField} label="From" name="from" time=${start} required />
      <${TimeField} label="Until (empty: further notice)" name="until" time=${end} />
    </div>
    ${reasonField(was?.reason)}`;
  tryDialog(was ? "Change the downtime" : "Add downtime", content, ({ subject, from, until, reason }) => {
    const { name, isOperator } = chart.rows.find((row) => keyOf(row) === subject);
    const times = { startTime: timeOf(from, start), endTime: timeOf(until, end) };
    const downtime = { name: was?.name, [isOperator ? "operator" : "resource"]: name, reason, ...times };
    return tryScenario(`${was ? "Change the downtime" : "Downtime"} on ${name}`, { downtimes: [downtime] });
  });
}

export function DowntimeLine({ chart, downtime, now }) {
  const subject = subjectOf(downtime);
  const [start, end = Infinity] = [fromApi(downtime.startTime), fromApi(downtime.endTime)];
  const endNow = () =>
    tryScenario(`End the downtime on ${subject}`, { downtimes: [{ ...downtime, endTime: toApi(Math.floor(now)) }] });
  const remove = () => tryScenario(`Remove the downtime on ${subject}`, { removedDowntimes: [downtime.name] });
  const hasBegun = start < Math.floor(now);
  const buttons = html`
    ${hasBegun ? now < end && html`<${Button} action=${endNow}>End now<//>` : html`<${Button} action=${remove}>Remove<//>`}
    <${Button} action=${() => editDowntime(chart, now, downtime)}>Change…<//>`;
  return html`
    <span class="summary">${subject}: ${joined([periodOf(downtime), downtime.reason, end <= now && "over"], ", ")}</span>
    ${mayPlan() && buttons}`;
}
