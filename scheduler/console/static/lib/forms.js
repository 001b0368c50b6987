// Fields that write into a draft object, for forms that are too nested to be read by their names.

import { useState } from "../vendor/hooks.js";
import { Button, Check, Field, html } from "./widgets.js";

/** For each type of field: how a value is shown, and how it is read. An empty field is an absent value. */
const TYPES = {
  text: [(value) => value, (text) => text.trim()],
  number: [(value) => value, Number],
  list: [(names) => names.join(", "), (text) => text.split(/[,;|]/).flatMap((name) => name.trim() || [])],
};

/** An input for `of[name]`. `as` is a key of `TYPES`, or such a pair of functions. */
export function DraftField({ of, name, as = "text", ...attributes }) {
  const [shown, read] = typeof as === "string" ? TYPES[as] : as;
  const numeric = as === "number" && { type: "number", min: 0, step: "any" };
  const onInput = ({ target: { value } }) => {
    of[name] = value.trim() ? read(value) : undefined;
  };
  return html`
    <${Field} ...${numeric} defaultValue=${of[name] === undefined ? "" : shown(of[name])} onInput=${onInput} ...${attributes} />`;
}

/** The attributes that make a `Choice` write to `of[name]`. */
export const choosing = (of, name) => ({
  initial: of[name] ?? "",
  onChange: ({ target }) => Object.assign(of, { [name]: target.value || undefined }),
});

export function DraftCheck({ of, name, label }) {
  const onChange = ({ target }) => Object.assign(of, { [name]: target.checked });
  return html`<${Check} label=${label} defaultChecked=${Boolean(of[name])} onChange=${onChange} />`;
}

/** The fields that `row` makes of each of `items`, to which the user may add and from which they may take. */
export function Rows({ items, row, noun, create = () => ({}), kind = "row fields" }) {
  const [, redraw] = useState({});
  const splice = (at, count, ...added) => {
    items.splice(at, count, ...added);
    redraw({});
  };
  const remove = (index) =>
    html`<${Button} class="remove" aria-label="Remove ${noun} ${index + 1}" action=${() => splice(index, 1)}>✕<//>`;
  const line = (item, index) => html`
    <div key=${item} class=${kind} role="group" aria-label="${noun} ${index + 1}">
      ${row(item)}${items.length > 1 && remove(index)}
    </div>`;
  return html`
    ${items.map(line)}
    <div class="row"><${Button} action=${() => splice(items.length, 0, create())}>Another ${noun}<//></div>`;
}
