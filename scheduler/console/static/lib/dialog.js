// Forms that lie over the page. They are not the browser's modal dialogs, which would cover the alarms.

import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { useSettled } from "./hooks.js";
import { html, show } from "./widgets.js";

const DOUBLE_TAP_MS = 600;

/** Only the last is seen. The others keep what was typed, for when it is cancelled. */
let stack = [];
let opened = 0;
let timer;

export const isDialogOpen = () => stack.length > 0;
export const closeDialogs = () => setStack([]);

/**
 * Shows a form with a button labelled `action`. `submit` gets the named fields' values, and its
 * failure is shown in the form. Its success closes all dialogs, unless it has opened a further one.
 * `hint` is shown until the form is first submitted. Without an `action`, the content has named buttons
 * that submit it. The first field gets the focus, unless `isTyped` is false. One that `replaces` takes the last one's place.
 * @param {{ title: string, content?: any, hint?: string, action?: string, isTyped?: boolean, replaces?: boolean, submit: (values: any) => any }} form
 */
export function openDialog(form) {
  setStack([
    ...(form.replaces ? stack.slice(0, -1) : stack),
    { ...form, key: ++opened, opener: document.activeElement },
  ]);
}

function setStack(next) {
  const opener = stack[next.length]?.opener;
  stack = next;
  const main = document.querySelector("main");
  main?.toggleAttribute("inert", isDialogOpen());
  // The second of two taps on a dialog's button must not reach a button that lay beneath it.
  if (opener) {
    main?.classList.add("settling");
    clearTimeout(timer);
    timer = setTimeout(() => main?.classList.remove("settling"), DOUBLE_TAP_MS);
  }
  show(
    "#dialogs",
    stack.map((form) => html`<${Dialog} key=${form.key} form=${form} />`),
  );
  opener?.focus();
}

function Dialog({ form }) {
  const [outcome, setOutcome] = useState({ isBusy: false, fault: "", hint: form.hint });
  const element = useRef(/** @type {any} */ (null));
  const isTop = stack.at(-1) === form;
  const isSettled = useSettled(String(isTop), DOUBLE_TAP_MS);
  const cancel = () => setStack(stack.slice(0, -1));
  useLayoutEffect(() => {
    const field = form.isTyped !== false && element.current.querySelector("input, select");
    (field || element.current).focus();
  }, []);

  async function onSubmit(event) {
    event.preventDefault();
    if (outcome.isBusy) return;
    setOutcome({ isBusy: true, fault: "", hint: "" });
    let fault = "";
    try {
      await form.submit(Object.fromEntries(new FormData(event.target, event.submitter)));
      if (stack.at(-1) === form) closeDialogs();
    } catch (failure) {
      fault = failure.message;
    }
    setOutcome({ isBusy: false, fault, hint: "" });
  }

  return html`
    <dialog ref=${element} open=${isTop} tabindex="-1" aria-label=${form.title}
      onKeyDown=${(event) => event.key === "Escape" && cancel()}>
      <form onSubmit=${onSubmit} class=${isSettled ? "" : "settling"}>
        <h2>${form.title}</h2>
        ${form.content}
        ${outcome.hint && html`<p class="muted">${outcome.hint}</p>`}
        <p class="fault" role="alert">${outcome.fault}</p>
        <div class="row">
          ${form.action && html`<button class="primary" aria-disabled=${outcome.isBusy}>${form.action}</button>`}
          <button type="button" onClick=${cancel}>Cancel</button>
        </div>
      </form>
    </dialog>`;
}
