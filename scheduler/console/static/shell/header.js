// The bar at the top: the pages, the site's clock and who is signed in. On a small screen they fold into a menu.

import { caller } from "../lib/access.js";
import { clock, day } from "../lib/time.js";
import { Button, html } from "../lib/widgets.js";
import { useState } from "../vendor/hooks.js";
import { signOut } from "./session.js";

export function Header({ title, titles, status }) {
  const [isOpen, setOpen] = useState(false);
  const link = (name) => html`
    <a href="#${name.toLowerCase()}" aria-current=${name === title && "page"}>
      ${name}${name === "Alarms" && status.alarms.length > 0 && html`<span class="dot" title="Some are open" />`}
    </a>`;
  return html`
    <span class="brand"><img src="icon.svg" alt="" /><span>Taktsight</span></span>
    ${
      status &&
      html`
        <button type="button" id="menu" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
          <span aria-hidden="true">☰</span> <span class="unseen">Menu:</span> ${title}
        </button>
        <nav aria-label="Pages" class=${isOpen ? "open" : ""} onClick=${() => setOpen(false)}>
          ${titles.map(link)}
          ${caller().hasToken && html`<${Button} action=${signOut} title="Signed in as ${caller().name}">Sign out<//>`}
        </nav>
        <span id="clock">${day(status.now)} ${clock(status.now, true)} <small>${status.timezone}</small></span>`
    }`;
}
