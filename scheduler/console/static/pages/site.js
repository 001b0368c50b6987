// The site: its hours, machines, setups, operators, routings and planning settings.

import { call, download, read } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { Button, html } from "../lib/widgets.js";
import { UndoButton } from "../plan/scenarios.js";
import { Durations } from "../site/durations.js";
import { AddButton } from "../site/entries.js";
import { Hours } from "../site/hours.js";
import { Machines, Setups } from "../site/machines.js";
import { Operators } from "../site/operators.js";
import { Routings } from "../site/routings.js";
import { Settings } from "../site/settings.js";
import { uploadTable } from "../site/tables.js";
import { Welcome } from "../site/welcome.js";

const PARTS = { Hours, Machines, Setups, Operators, Routings, Durations, Planning: Settings };

async function loadSite() {
  const [site, outline] = await Promise.all([call("GetSite"), read("site")]);
  return site.etag === outline.etag ? { site, outline } : loadSite();
}

export function SitePage({ status, query }) {
  const loaded = useLoad(loadSite, status.site);
  const part = Object.keys(PARTS).find((name) => name.toLowerCase() === query.get("part")) ?? "Hours";
  const link = (name) => html`<a href="#site?part=${name.toLowerCase()}" aria-current=${name === part}>${name}</a>`;
  return html`
    <div class="page narrow">
      <${Welcome} status=${status} />
      <div class="row">
        <div class="row tabs grow" role="navigation" aria-label="Parts of the site">${Object.keys(PARTS).map(link)}</div>
        <${UndoButton} />
        <${AddButton} action=${uploadTable}>Upload a table<//>
        <${Button} action=${() => download("site.toml", "site.toml")}>↓ site.toml<//>
      </div>
      ${loaded && html`<${PARTS[part]} ...${loaded} now=${status.now} />`}
    </div>`;
}
