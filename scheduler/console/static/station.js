// One resource's work, now and next, with buttons for a tablet at the station.

import { call, change, download, whenChanged } from "./api.js";
import { loadChart } from "./chart.js";
import { button, dialog, field, fill, h, refill, select, table } from "./dom.js";
import { deadline, fromApi, moment, period } from "./time.js";

export function stationPage(query) {
  const resource = query.get("resource");
  const [chooser, tasks] = [h(".row.fields"), h(".stack")];

  const loadNames = whenChanged(async () => {
    const names = (await loadChart()).rows.map((row) => row.name);
    const link = (name) => `#station?${new URLSearchParams({ resource: name })}`;
    if (!resource) {
      const tiles = names.map((name) => h("a.card.task", { href: link(name) }, name));
      const none = h("p.card.empty", {}, "There are no resources yet. They come with the site or the first orders.");
      return fill(tasks, names.length ? [h("h1", {}, "Choose a station"), h(".tiles", {}, tiles)] : none);
    }
    const choice = select(names, { value: resource, onchange: () => (location.hash = link(choice.value)) });
    const exported = (form) => download(`plan.${form}?${new URLSearchParams({ resource })}`, `dispatch-list.${form}`);
    fill(chooser, field("Station", choice), h(".grow"), ["xlsx", "csv"].map((form) => button(`↓ ${form}`, () => exported(form))));
  });

  const loadTasks = whenChanged(async () => {
    const { entries = [] } = await call("GetDispatchList", { resource });
    const running = entries.filter(({ placement }) => placement.state);
    const [next, ...later] = entries.slice(running.length);
    const laterRow = (entry) => [nameOf(entry), plannedFor(entry), button("Start", () => start(entry, resource))];
    refill(tasks, entries, () => [
      !entries.length && h("p.card.empty", {}, `Nothing is planned for ${resource}.`),
      running.map(runningCard),
      next && nextCard(next, resource, !running.length),
      later.length > 0 && h(".card", {}, table(["After that", "Planned", ""], later.map(laterRow))),
    ]);
  });

  const update = (status) => Promise.all([loadNames(resource ? status.site : status.work), resource && loadTasks(status.work)]);
  return { element: h(".page.narrow", {}, chooser, tasks), update };
}

const nameOf = ({ placement }) => `${placement.job} · ${placement.operation}`;
const named = ({ placement }) => ({ name: `jobs/${placement.job}`, operationId: placement.operation });
const plannedFor = ({ placement }) => period(fromApi(placement.startTime), fromApi(placement.endTime));
const lateness = ({ placement }) => placement.late && h("p.bad", {}, `! The job is late: it is due ${deadline(fromApi(placement.dueTime))}.`);

function start(entry, resource) {
  const report = () => change("ReportStart", { ...named(entry), resource });
  if (!entry.waitsFor) return report();
  const warning = h("p", {}, `It follows operation ${entry.waitsFor.join(" and ")}, which is not reported as finished.`);
  dialog(`Start ${nameOf(entry)} anyway?`, warning, "Start", report);
}

function nextCard(entry, resource, isFirst) {
  const { placement, operation, waitsFor } = entry;
  return h(
    ".card.task.stack",
    {},
    h("p.muted", {}, "Next"),
    h("h2", {}, nameOf(entry)),
    h("p", {}, [operation.quantity && `${operation.quantity} pieces`, plannedFor(entry), placement.operator].filter(Boolean).join(" · ")),
    placement.setupTime && h("p", {}, `Set up for ${operation.family} first.`),
    waitsFor && h("p", {}, `It waits for operation ${waitsFor.join(" and ")}.`),
    lateness(entry),
    h(".row", {}, button("Start", () => start(entry, resource), isFirst ? ".primary" : "")),
  );
}

function runningCard(entry) {
  const { placement, operation } = entry;
  const { goodQuantity = 0, scrapQuantity = 0, countedQuantity = 0 } = operation.progress;
  const counted = +countedQuantity > +goodQuantity ? `; the camera has counted ${countedQuantity}` : "";
  const report = (label, method, good, more = {}) => {
    const number = (value) => h("input", { type: "number", min: 0, value, required: true, inputMode: "numeric" });
    const [goods, scrap] = [number(good), number(scrapQuantity)];
    const fields = operation.quantity && h(".row.task", {}, field("Good pieces, in all", goods), field("Scrap, in all", scrap));
    const totals = () => (fields ? { goodQuantity: goods.value, scrapQuantity: scrap.value } : {});
    dialog(`${label}: ${nameOf(entry)}`, fields, label, () => change(method, { ...named(entry), ...totals(), ...more }));
  };
  return h(
    ".card.task.stack",
    {},
    h("p.muted", {}, "▶ Now"),
    h("h2", {}, nameOf(entry)),
    operation.quantity && h("p", {}, `${goodQuantity} of ${operation.quantity} good, ${scrapQuantity} scrap${counted}`),
    h("p", {}, `Expected to end ${moment(fromApi(placement.forecastEndTime ?? placement.endTime)) || "at no known time"}`),
    lateness(entry),
    h(
      ".row",
      {},
      button("Finish", () => report("Finish", "ReportFinish", Math.max(operation.quantity, goodQuantity)), ".primary"),
      operation.quantity && button("Progress", () => report("Report", "ReportProgress", goodQuantity)),
      button("Interrupt", () => report("Interrupt", "ReportProgress", goodQuantity, { interrupted: true })),
    ),
  );
}
