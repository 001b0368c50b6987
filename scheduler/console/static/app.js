// Asks for the scheduler's status once a second, and shows it on the page that the address names.

import { AlarmStrip } from "./lib/answers.js";
import { isSignedIn, read, signIn } from "./lib/api.js";
import { closeDialogs, isDialogOpen, openDialog } from "./lib/dialog.js";
import { clock, day, setZone, zoneKey } from "./lib/time.js";
import { Field, html, show } from "./lib/widgets.js";
import { AlarmsPage } from "./pages/alarms.js";
import { CamerasPage } from "./pages/cameras.js";
import { ChangesPage } from "./pages/changes.js";
import { FiguresPage } from "./pages/figures.js";
import { OrdersPage } from "./pages/orders.js";
import { PlanPage } from "./pages/plan.js";
import { StationPage } from "./pages/station.js";
import { useErrorBoundary } from "./vendor/hooks.js";

const PAGES = {
  Plan: PlanPage,
  Changes: ChangesPage,
  Station: StationPage,
  Alarms: AlarmsPage,
  Orders: OrdersPage,
  Cameras: CamerasPage,
  Figures: FiguresPage,
};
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
  status = answer ?? status;
  trouble = refusal ? troubleOf(refusal) : "";
  showBanners();
  showPage();
}

function troubleOf(refusal) {
  if (![401, 403].includes(refusal.status)) {
    const since = status ? `What you see is from ${clock(status.now, true)}, and new alarms` : "Alarms";
    return `Connection lost. ${refusal.message} ${since} are not shown.`;
  }
  if (!isDialogOpen()) askForToken();
  return `Not signed in, so no alarms are shown. ${isSignedIn() ? refusal.message : ""}`;
}

function askForToken() {
  openDialog({
    title: "Sign in",
    content: html`<${Field} label="Token" name="token" type="password" required autocomplete="current-password" />`,
    action: "Sign in",
    async submit({ token }) {
      signIn(token);
      await read("status").catch((refusal) => {
        throw [401, 403].includes(refusal.status) ? new Error("That token may not see the console.") : refusal;
      });
      poll();
    },
  });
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

function showPage() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const title = Object.keys(PAGES).find((name) => name.toLowerCase() === wanted) ?? "Plan";
  document.title = `${title} · Taktsight`;
  show("header", html`<${Header} title=${title} status=${status} />`);
  const page = status && html`<${PAGES[title]} status=${status} query=${new URLSearchParams(query)} />`;
  show("main", html`<${ErrorBoundary} key=${location.hash}><h1 class="unseen">${title}</h1>${page}<//>`);
}

function Header({ title, status }) {
  const link = (name) => html`<a href="#${name.toLowerCase()}" aria-current=${name === title && "page"}>${name}</a>`;
  return html`
    <span class="brand"><img src="icon.svg" alt="" /><span>Taktsight</span></span>
    <nav aria-label="Pages">${Object.keys(PAGES).map(link)}</nav>
    ${status && html`<span id="clock">${day(status.now)} ${clock(status.now, true)} <small>${status.timezone}</small></span>`}`;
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
