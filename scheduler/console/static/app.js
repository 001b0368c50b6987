// Asks for the scheduler's status once a second, and shows it on the page that the address names.

import { caller, may, setCaller } from "./lib/access.js";
import { AlarmStrip } from "./lib/answers.js";
import { isSignedIn, read } from "./lib/api.js";
import { closeDialogs, isDialogOpen } from "./lib/dialog.js";
import { clock, setZone, zoneKey } from "./lib/time.js";
import { html, show } from "./lib/widgets.js";
import { Header } from "./shell/header.js";
import { Page, TITLES } from "./shell/pages.js";
import { askForCode, askForToken, isRefused } from "./shell/session.js";
import { useErrorBoundary } from "./vendor/hooks.js";

const [POLL_MS, ANSWER_S, WATCHDOG_MS] = [1000, 4, 8000];

let status, timer, watchdog;
let [trouble, polls] = ["", 0];

async function poll() {
  const turn = ++polls;
  clearTimeout(timer);
  const [answer, refusal] = await read(`status?${new URLSearchParams({ zone: zoneKey() })}`, {
    seconds: ANSWER_S,
  }).then(
    (answer) => [answer],
    (refusal) => [undefined, refusal],
  );
  if (turn !== polls) return;
  timer = setTimeout(poll, POLL_MS);
  if (answer?.zone) setZone(answer.zone);
  if (answer?.caller) setCaller(answer.caller);
  if (answer || isRefused(refusal)) status = answer;
  trouble = refusal ? troubleOf(refusal) : "";
  showBanners();
  showPage();
}

function troubleOf(refusal) {
  if (!isRefused(refusal)) {
    const since = status ? `What you see is from ${clock(status.now, true)}, and new alarms` : "Alarms";
    return `Connection lost. ${refusal.message} ${since} are not shown.`;
  }
  if (!isDialogOpen()) askForToken();
  return `Not signed in, so no alarms are shown. ${isSignedIn() && refusal.status === 401 ? "This device has been signed out." : ""}`;
}

/**
 * The banners are a tree of their own, which a failing page cannot take down. The watchdog's warning
 * is a dead man's switch: it shows by itself unless they are drawn again and again without an error.
 */
function showBanners() {
  document.body.classList.toggle("offline", Boolean(trouble));
  show(
    "#banners",
    html`
      ${trouble && html`<p id="connection" class="banner lost" role="alert">⚠ ${trouble}</p>`}
      ${status && html`<${AlarmStrip} status=${status} /><${Health} status=${status} />`}`,
  );
  watchdog?.cancel();
  watchdog = document.getElementById("watchdog")?.animate({ visibility: ["hidden", "hidden"] }, WATCHDOG_MS);
}

/** Trouble that bears on what the pages show. The rest is on the page of alarms. */
function Health({ status: { health, unrecorded } }) {
  const notices = [
    unrecorded && "The log cannot be written. Alarms still sound, and will be recorded when it is back.",
    health.planner,
  ];
  return notices.map((text) => text && html`<p class="banner notice" role="status">! ${text}</p>`);
}

/** An operator sees the station alone, and every other role reads every page that it can use. */
function isOffered(title) {
  if (title === "Tablets") return caller().hasToken && caller().role === "planner";
  if (title === "Orders") return may("BatchChangeJobs");
  return title === "Station" || may("GetPlan");
}

function showPage() {
  const [wanted, search] = location.hash.slice(1).split("?");
  const query = new URLSearchParams(search);
  if (wanted === "pair") {
    history.replaceState(null, "", "#station");
    askForCode(query.get("code") ?? "");
    return showPage();
  }
  const titles = TITLES.filter(isOffered);
  const title = titles.find((name) => name.toLowerCase() === wanted) ?? (may("GetPlan") ? "Plan" : "Station");
  document.title = status ? `${title} · Taktsight` : "Taktsight";
  show("header", html`<${Header} ...${{ title, titles, status }} />`);
  const page = status && html`<h1 class="unseen">${title}</h1><${Page} ...${{ title, status, query }} />`;
  show("main", html`<${ErrorBoundary} key="${location.hash} ${caller().name}">${page}<//>`);
}

function ErrorBoundary({ children }) {
  const [error] = useErrorBoundary((error) => reportError(error));
  return error
    ? html`<p class="card bad" role="alert">! This page has failed: ${error.message}. Reload it.</p>`
    : children;
}

addEventListener("hashchange", () => {
  closeDialogs();
  showPage();
});
addEventListener("changed", poll);
// A hidden tab's timers are slowed to one a minute.
document.addEventListener("visibilitychange", poll);
showPage();
poll();
