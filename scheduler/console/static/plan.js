// The plan page: the chart, and beside it why the chosen job ends when it does.

import { ask, call, change, download, whenChanged } from "./api.js";
import { loadChart } from "./chart.js";
import { button, count, facts, fill, h, refill } from "./dom.js";
import { Gantt } from "./gantt.js";
import { LEGEND } from "./paint.js";
import { addDowntime, cancelJob, endDowntime, holdJob, pin, resumeJob, rushOrder } from "./scenarios.js";
import { deadline, fromApi, length, moment, period } from "./time.js";

const LISTED = 30;

export function planPage() {
  const details = h(".card.stack", { "aria-live": "polite" });
  const picture = h("img.picture", { alt: "What the camera sees", hidden: true });
  const summary = h("span.muted.summary");
  const gantt = new Gantt({ onSelect: showDetails, onMove: (bar, ...to) => pin(gantt.chart, bar, ...to) });
  const search = h("input", { type: "search", placeholder: "Find a job", ariaLabel: "Find a job", oninput: find });
  const now = () => gantt.view.now;
  const tools = h(
    ".row",
    {},
    [search, gantt.zoomButtons(), summary],
    button("Add downtime", () => addDowntime(gantt.chart, now())),
    button("Rush order", () => rushOrder(gantt.chart, now())),
    ["xlsx", "csv"].map((form) => button(`↓ ${form}`, () => download(`plan.${form}`, `plan.${form}`))),
  );
  const latest = h("p.card", { hidden: true });
  const chartSide = h(".stack", {}, latest, gantt.element, h("p.legend", {}, LEGEND));
  const split = h(".split", {}, chartSide, h("aside.stack", {}, picture, details));
  const element = h(".page.full", {}, tools, split);

  const reload = whenChanged(async () => {
    const [chart, { downtimes }] = await Promise.all([loadChart(), call("ListDowntimes")]);
    const isFirst = !gantt.chart;
    gantt.show(Object.assign(chart, { downtimes: downtimes ?? [] }));
    const open = chart.bars.filter((bar) => bar.state !== "finished");
    fill(summary, `Revision ${chart.revision} · ${count(open.length, "operation")}`);
    const found = mark();
    // What was typed before the first chart came is found now.
    if (isFirst) gantt.select(found);
    else showDetails(gantt.view.selected);
  });

  let revisionPosition;
  const showLatest = whenChanged(async () => {
    const { revisions } = await call("ListRevisions", { afterPosition: revisionPosition - 1, pageSize: 1 });
    const when = h("a", { href: "#changes" }, moment(fromApi(revisions[0].recordTime), true));
    fill(latest, when, " ", revisions[0].summary).hidden = false;
  });

  function mark() {
    const wanted = search.value.trim().toLowerCase();
    const found = wanted ? gantt.chart.bars.filter((bar) => bar.key.toLowerCase().includes(wanted)) : undefined;
    gantt.view.matches = found && new Set(found.map((bar) => bar.key));
    return found?.find((bar) => bar.job.toLowerCase() === wanted) ?? found?.[0];
  }

  function find() {
    if (gantt.chart) gantt.select(mark());
  }

  async function showDetails(bar) {
    if (!bar) return refill(details, ...overview(gantt));
    const about = (method) => call(method, { name: `jobs/${bar.job}` }).catch(() => ({}));
    const [why, { state }] = await Promise.all([about("ExplainJob"), about("GetJob")]);
    if (gantt.view.selected?.key !== bar.key) return;
    refill(details, [{ ...bar, row: null }, why, state], () => explanation(gantt, bar, why, state));
  }

  async function play() {
    while (element.isConnected) {
      const response = await ask("console/picture").catch(() => undefined);
      if (response?.status === 200) {
        const old = picture.src;
        Object.assign(picture, { src: URL.createObjectURL(await response.blob()), hidden: false });
        URL.revokeObjectURL(old);
      }
      await new Promise((resume) => setTimeout(resume, 100));
    }
  }

  function update(status) {
    if (status.picture && !split.matches(".pictured")) {
      split.classList.add("pictured");
      play();
    }
    gantt.view.now = status.now;
    gantt.draw();
    ({ revisionPosition } = status);
    return Promise.all([reload(`${status.work}.${Math.floor(status.now / 30)}`), revisionPosition && showLatest(revisionPosition)]);
  }

  return { element, update };
}

/** What needs a planner's eye, as data to compare and a function that builds it. */
function overview(gantt) {
  const { bars, downtimes } = gantt.chart;
  const late = [...new Map(bars.filter((bar) => bar.late && bar.state !== "finished").map((bar) => [bar.job, bar])).values()];
  const unplaced = bars.filter((bar) => !bar.row && bar.state !== "finished");
  const choose = (key) => gantt.select(gantt.chart.bars.find((bar) => bar.key === key));
  const section = (title, items, line) =>
    items.length > 0 && [
      h("h2", {}, `${title}: ${items.length.toLocaleString()}`),
      items.slice(0, LISTED).map((item) => h(".row", {}, line(item))),
    ];
  const build = () => [
    !bars.length && h("p", {}, "There is no work yet. ", h("a", { href: "#orders" }, "Upload your orders"), " to get a plan."),
    bars.length > 0 && !late.length && h("p.good", {}, "✓ No planned job is late."),
    section("! Late jobs", late, (bar) => [button(bar.job, () => choose(bar.key)), `due ${deadline(bar.due)}`]),
    section("Without a place", unplaced, (bar) => [button(`${bar.job} ${bar.operation}`, () => choose(bar.key)), bar.note]),
    section("Downtimes", downtimes, (downtime) => [
      h("span.grow", {}, `${downtime.resource}: ${period(fromApi(downtime.startTime), fromApi(downtime.endTime))}`),
      button("Remove", () => endDowntime(downtime)),
    ]),
    bars.length > 0 && h("p.muted", {}, "Click an operation to see why its job ends when it does. Drag one to pin it."),
  ];
  return [[!bars.length, late.map((bar) => [bar.key, bar.due]), unplaced.map((bar) => [bar.key, bar.note]), downtimes], build];
}

function explanation(gantt, bar, why, jobState) {
  const [due, end] = [fromApi(why.dueTime), fromApi(why.forecastTime)];
  const named = { name: `jobs/${bar.job}`, operationId: bar.operation };
  const range = bar.spread && bar.forecast && period(...bar.spread.map((offset) => bar.forecast[1] + offset));
  return [
    h("h2", {}, `${bar.job} · ${bar.operation}`),
    facts([
      ["State", bar.state || (bar.pinned ? "waiting, pinned" : "waiting")],
      ["Resource", [bar.resource, bar.operator].filter(Boolean).join(" with ")],
      ["Setup from", moment(bar.setup)],
      [bar.state === "finished" ? "Ran" : "Planned", period(bar.start, bar.end)],
      ["Forecast", bar.forecast && period(...bar.forecast)],
      ["80% ends", range],
      ["Note", bar.state !== "finished" && bar.note],
      ["Job due", deadline(due)],
      ["Job ends", moment(end)],
    ]),
    due && end && (why.late ? h("p.bad", {}, `! Late by ${length(end - due)}`) : h("p.good", {}, `✓ On time, ${length(due - end)} to spare`)),
    why.delays && [h("h2", {}, "Why"), h("ul", {}, why.delays.map((delay) => h("li", {}, delay.text)))],
    h(
      ".row",
      {},
      !bar.state && button("Pin…", () => pin(gantt.chart, bar, bar.resource)),
      bar.pinned && button("Unpin", () => change("UnpinOperation", named)),
      jobState === "STATE_OPEN" && button("Hold job…", () => holdJob(bar.job)),
      jobState === "STATE_HELD" && button("Resume job…", () => resumeJob(bar.job)),
      ["STATE_OPEN", "STATE_HELD"].includes(jobState) && button("Cancel job…", () => cancelJob(bar.job)),
      button("Back", () => gantt.select(undefined)),
    ),
  ];
}
