// Signing in with a token, pairing a tablet with a code, and signing out.

import { caller } from "../lib/access.js";
import { forgetToken, post, read, signIn } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { Button, Check, Field, html } from "../lib/widgets.js";

export const isRefused = (refusal) => [401, 403].includes(refusal.status);

export function askForToken() {
  openDialog({
    title: "Sign in",
    content: html`
      <p class="row task"><${Button} action=${() => askForCode()}>Pair this tablet with a code<//></p>
      <${Field} label="Token" name="token" type="password" required autocomplete="current-password" />
      <${Check} label="Stay signed in on this device" name="stays" />`,
    action: "Sign in",
    async submit({ token, stays }) {
      signIn(token);
      const status = await read("status").catch((refusal) => {
        if (!isRefused(refusal)) throw refusal;
        forgetToken();
        throw new Error("That token may not see the console.");
      });
      if (stays || status.caller.role === "operator") signIn(token, true);
      dispatchEvent(new Event("changed"));
    },
  });
}

/** A scanned code still waits for a tap, so that a preview of its link does not use it up. */
export function askForCode(scanned = "") {
  openDialog({
    title: "Pair this tablet",
    content: html`
      <p>A planner gets the code on the page Tablets. The tablet then stays signed in.</p>
      <div class="task"><${Field} label="Pairing code" name="code" defaultValue=${scanned} required inputMode="numeric" autocomplete="off" /></div>`,
    action: "Pair",
    isTyped: !scanned,
    async submit({ code }) {
      signIn((await post("tablets/pair", { code })).token, true);
      dispatchEvent(new Event("changed"));
    },
  });
}

export function signOut() {
  const leave = () => {
    forgetToken();
    location.reload();
  };
  if (!caller().isPaired) return leave();
  openDialog({
    title: "Sign this tablet out?",
    content: html`<p>It books nothing more until a planner has paired it again.</p>`,
    action: "Sign out",
    submit: () => post("tablets/sign-out").then(leave),
  });
}
