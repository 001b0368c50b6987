// The changes that were made in this tab, so that they can be undone, the latest first.

const KEPT = 20;

const stored = () => JSON.parse(sessionStorage.getItem("changes") ?? "[]");

function store(changes) {
  sessionStorage.setItem("changes", JSON.stringify(changes.slice(-KEPT)));
  dispatchEvent(new Event("changed"));
}

export const lastChange = () => stored().at(-1);

/** A change is the part of the log after `beforePosition`, up to `position`. */
export function remember(title, { beforePosition = 0, position }) {
  store([...stored(), { title, beforePosition, position }]);
}

export const forget = (change) => store(stored().filter(({ position }) => position !== change.position));
