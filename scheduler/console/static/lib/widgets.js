// The components that all pages share. Preact puts text into the page as text, so a name is never markup.

import { useId, useRef, useState } from "../vendor/hooks.js";
import htm from "../vendor/htm.js";
import { h, render } from "../vendor/preact.js";
import { download } from "./api.js";
import { toast } from "./toast.js";

export const html = htm.bind(h);

/** Draws `tree` into an element of index.html. */
export const show = (selector, tree) => render(tree, document.querySelector(selector));

/** A button that cannot be pressed again while its action runs, and that shows the action's failure. */
export function Button({ action, children, ...attributes }) {
  const isBusy = useRef(false);
  async function press() {
    if (isBusy.current) return;
    isBusy.current = true;
    try {
      await action();
    } catch (failure) {
      toast(failure.message);
    }
    isBusy.current = false;
  }
  return html`<button type="button" onClick=${press} ...${attributes}>${children}</button>`;
}

export function Exports({ table, name = table, query = "" }) {
  // Excel expects the separators of the user's language.
  const decimal = (1.5).toLocaleString().includes(",") ? "," : ".";
  const save = (form) => download(`${table}.${form}?decimal=${decimal}&${query}`, `${name}.${form}`);
  return ["xlsx", "csv"].map((form) => html`<${Button} action=${() => save(form)}>↓ ${form}<//>`);
}

/** An input with its label, and with `suggestions` if it has any. */
export function Field({ label, tag = "input", suggestions, ...attributes }) {
  const id = useId();
  return html`
    <label>${label}<${tag} list=${suggestions && id} ...${attributes} /></label>
    ${suggestions && html`<datalist id=${id}>${suggestions.map((value) => html`<option value=${value} />`)}</datalist>`}`;
}

export const Check = ({ label, ...attributes }) =>
  html`<label class="check"><input type="checkbox" ...${attributes} />${label}</label>`;

/** A select with its label. An option is a value, or a pair of a value and its text. */
export function Choice({ label, options, initial, ...attributes }) {
  const id = useId();
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const option = ([value, text]) =>
    html`<option key=${value} value=${value} selected=${value === initial}>${text}</option>`;
  return html`
    <div class="field">
      <label for=${id}>${label}</label><select id=${id} ...${attributes}>${pairs.map(option)}</select>
    </div>`;
}

/** Pairs of a name and a value. Those without a value are left out. */
export function Facts({ pairs }) {
  return html`<dl>${pairs.map(([name, value]) => value && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

/** Returns the first `limit` items, and a button that says how many are left and shows more. */
function useLimit(items, limit) {
  const [shown, setShown] = useState(limit);
  const more = html`
    <p class="row muted">
      ${shown.toLocaleString("en")} of ${items.length.toLocaleString("en")}
      <${Button} action=${() => setShown(10 * shown)}>Show more<//>
    </p>`;
  return [items.slice(0, shown), items.length > shown && more];
}

/** What `line` makes of each item. */
export function List({ items, line, limit = 30 }) {
  const [shown, more] = useLimit(items, limit);
  return [shown.map(line), more];
}

/** A table with the cells that `row` makes of each item. */
export function Table({ headings, items, row = (cells) => cells, limit = 200 }) {
  const [shown, more] = useLimit(items, limit);
  const heading = (text) => (text ? html`<th scope="col">${text}</th>` : html`<td />`);
  return html`
    <div class="scroll" tabindex="0">
      <table>
        <thead><tr>${headings.map(heading)}</tr></thead>
        <tbody>${shown.map((item) => html`<tr>${row(item).map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
      </table>
    </div>
    ${more}`;
}

export const good = (text) => html`<span class="good">✓ ${text}</span>`;
export const bad = (text) => html`<span class="bad">! ${text}</span>`;
