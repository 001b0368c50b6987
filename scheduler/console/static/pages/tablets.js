// Pairing a tablet with its stations, and the tablets that are paired.

import { post, read } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { useLoad } from "../lib/hooks.js";
import { length } from "../lib/time.js";
import { Button, Check, good, html, Table } from "../lib/widgets.js";
import { naturally } from "../lib/words.js";
import { useState } from "../vendor/hooks.js";

const QUIET_MODULES = 4;

export function TabletsPage({ status }) {
  const [offer, setOffer] = useState(/** @type {any} */ (undefined));
  const code = offer?.code ?? "";
  // Each new status asks again, so the page notices when the code is used.
  const listed = useLoad(async () => ({ code, ...(await post("tablets/list", { code })) }), status);
  if (!listed) return null;
  const tablets = listed.tablets.toSorted((a, b) => naturally(a.stations[0], b.stations[0]));

  async function chooseStations() {
    const names = Object.keys(await read("resources")).sort(naturally);
    if (!names.length) throw new Error("There are no stations yet. They come with the site or the first orders.");
    openDialog({
      title: "Where does the tablet book?",
      content: html`<div class="checks">${names.map((name, n) => html`<${Check} label=${name} name=${n} value=${name} />`)}</div>`,
      action: "Get a code",
      async submit(chosen) {
        const stations = Object.values(chosen);
        const address = location.href.split("#")[0];
        const fields = [["address", address], ...stations.map((name) => ["station", name])];
        setOffer({ ...(await post("tablets/offer", fields)), address, stations, before: tablets });
      },
    });
  }

  const row = ({ name, stations }) => [
    name,
    stations.join(", "),
    html`<${Button} aria-label="Unpair ${name}" action=${() => unpair(name)}>Unpair…<//>`,
  ];
  return html`
    <div class="page narrow">
      <div class="row">
        <p class="grow muted">A paired tablet books at its own stations, and can do nothing else.</p>
        <${Button} class="primary" action=${chooseStations}>Pair a tablet<//>
      </div>
      ${offer && (listed.isOpen || listed.code !== code ? html`<${Offer} ...${offer} />` : html`<${Outcome} ...${{ offer, tablets }} />`)}
      ${
        tablets.length
          ? html`<div class="card"><${Table} headings=${["Tablet", "Books at", ""]} items=${tablets} row=${row} /></div>`
          : html`<p class="card empty">No tablet is paired yet.</p>`
      }
    </div>`;
}

function Offer({ code, seconds, qr, address, stations }) {
  const isLocal = /^(localhost|127\.|\[::1\])/.test(location.hostname);
  const size = qr.length + 2 * QUIET_MODULES;
  const squares = qr.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  return html`
    <section class="card row offer">
      ${
        !isLocal &&
        html`
          <svg role="img" aria-label="QR code" viewBox="${-QUIET_MODULES} ${-QUIET_MODULES} ${size} ${size}">
            <path d=${squares.join("")} />
          </svg>`
      }
      <div class="stack summary">
        <h2>For the tablet at ${stations.join(", ")}</h2>
        <p>
          ${isLocal ? "Open the console on the tablet" : `Scan this with the tablet. Or open ${address} on it`}, choose
          “Pair this tablet with a code”, and type:
        </p>
        <p class="figure" id="code">${code.slice(0, 4)} ${code.slice(4)}</p>
        <p class="muted">It works once, and for ${length(seconds)}.</p>
        ${isLocal && html`<p class="muted">For a QR code, open this page by the address that tablets use.</p>`}
      </div>
    </section>`;
}

function Outcome({ offer, tablets }) {
  const paired = tablets.find(({ name }) => offer.before.every((old) => old.name !== name));
  const ended = "The code has ended: it is used or too old, or wrong codes were tried too often.";
  return html`<p class="card" role="status">${paired ? good(`Paired: ${paired.name}`) : ended}</p>`;
}

function unpair(name) {
  openDialog({
    title: `Unpair ${name}?`,
    content: html`<p>It is signed out at once. What it has booked stays.</p>`,
    action: "Unpair",
    submit: () => post("tablets/unpair", { name }),
  });
}
