// Saving a part of the site, and the table and dialogs that its named entries share.

import { may } from "../lib/access.js";
import { changeSite } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { DraftField } from "../lib/forms.js";
import { Button, html, Table } from "../lib/widgets.js";
import { naturally } from "../lib/words.js";
import { remember } from "../plan/undo.js";
import { useState } from "../vendor/hooks.js";

/** Users name the keys, so "constructor" may be one. */
export const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

export const byName = (entries) => Object.entries(entries ?? {}).sort(([a], [b]) => naturally(a, b));

/** Replaces the fields of the site that `edit` returns, given the site as it then is. It can be undone. */
export async function saveSite(title, edit) {
  let before;
  const { etag } = await changeSite((latest) => {
    const site = edit(latest);
    before = latest.etag;
    return { site, updateMask: Object.keys(site).join() };
  }).catch((refusal) => {
    throw new Error(refusal.message.replace(/^[Ss]ite\.|^(Calendars|Resources|Operators|Routings)\.(?=\S)/gim, ""));
  });
  // An etag is the position of the change in the log.
  if (etag !== before) remember(title, { beforePosition: etag - 1, position: etag });
}

/** A collection with one entry put in or, if it is absent, taken out. Refuses if that is no longer `was`. */
export function withEntry(collection, name, was, entry) {
  if (JSON.stringify(own(collection, name)) !== JSON.stringify(was)) {
    throw new Error(
      was ? `Somebody has changed ${name} meanwhile. Cancel, and open it again.` : `${name} exists already.`,
    );
  }
  return { ...collection, [name]: entry };
}

/**
 * Opens the form of a new or a present entry. `save` returns the fields of the site that change.
 * @param {{ noun: string, label?: string, name?: string, fields: any, save: (site: any, name: string) => any }} form
 */
export function openEntry({ noun, label = "Name", name, fields, save }) {
  const named = { name };
  const title = name ? `Change the ${noun} ${name}` : `Add ${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`;
  const nameField = html`<${DraftField} label=${label} of=${named} name="name" required pattern=".*\\S.*" maxLength="200" />`;
  openDialog({
    title,
    content: html`${!name && nameField}${fields}`,
    action: "Save",
    submit: () => saveSite(name ? title : `Add the ${noun} ${named.name}`, (site) => save(site, String(named.name))),
  });
}

/** Asks, and then saves what `edit` makes of the site. */
export function askToRemove(what, edit) {
  openDialog({ title: `Remove ${what}?`, action: "Remove", submit: () => saveSite(`Remove ${what}`, edit) });
}

/** The buttons at the end of a row, for a role that may change the site. */
export function RowButtons({ name, edit, remove }) {
  const button = (label, action) =>
    action && html`<${Button} aria-label="${label} ${name}" action=${action}>${label}<//>`;
  return may("UpdateSite") && html`<div class="row ends">${button("Change", edit)}${button("Remove", remove)}</div>`;
}

export function AddButton({ action, children }) {
  return may("UpdateSite") && html`<${Button} action=${action}>${children}<//>`;
}

/** A titled table whose rows begin with a name. A long one can be searched. */
export function EntryTable({ title, buttons, empty, headings, items, row, children }) {
  const [search, setSearch] = useState("");
  const wanted = search.trim().toLowerCase();
  const found = items.filter(([name]) => name.toLowerCase().includes(wanted));
  const field = html`
    <input type="search" placeholder="Find" aria-label="Find among ${title.toLowerCase()}" value=${search}
      onInput=${(event) => setSearch(event.target.value)} />`;
  const nothing = html`<p class="muted">${items.length ? `Nothing matches “${search.trim()}”.` : empty}</p>`;
  return html`
    <section class="card stack entries">
      <div class="row"><h2 class="title">${title}</h2>${(items.length > 12 || wanted) && field}${buttons}</div>
      ${found.length ? html`<${Table} headings=${[...headings, ""]} items=${found} row=${row} limit=${50} />` : nothing}
      ${children}
    </section>`;
}
