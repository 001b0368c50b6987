// The pages by title. The plan's code comes with the shell, and the others' when opened or soon after.

import { html } from "../lib/widgets.js";
import { PlanPage } from "../pages/plan.js";
import { useEffect, useState } from "../vendor/hooks.js";

const IMPORTS = {
  Today: async () => (await import("../pages/morning.js")).MorningPage,
  Plan: async () => PlanPage,
  Changes: async () => (await import("../pages/changes.js")).ChangesPage,
  Station: async () => (await import("../pages/station.js")).StationPage,
  Alarms: async () => (await import("../pages/alarms.js")).AlarmsPage,
  Orders: async () => (await import("../pages/orders.js")).OrdersPage,
  Site: async () => (await import("../pages/site.js")).SitePage,
  Cameras: async () => (await import("../pages/cameras.js")).CamerasPage,
  Figures: async () => (await import("../pages/figures.js")).FiguresPage,
  Tablets: async () => (await import("../pages/tablets.js")).TabletsPage,
};
export const TITLES = Object.keys(IMPORTS);
const PREFETCH_MS = 2000;

/** By title: the page's component, or the error that its code did not load. */
const loaded = { Plan: PlanPage };

async function load(title) {
  loaded[title] = await IMPORTS[title]().catch((error) => error);
}

export function Page({ title, ...props }) {
  const [, redraw] = useState();
  const page = loaded[title];
  useEffect(() => {
    if (!page) load(title).then(() => redraw(title));
  }, [title]);
  if (page instanceof Error) throw page;
  return page && html`<${page} ...${props} />`;
}

// So that every page opens while the connection is lost, and all are of one version.
setTimeout(() => TITLES.forEach(load), PREFETCH_MS);
