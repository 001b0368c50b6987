// A short message at the foot of the window.

const SHOWN_MS = 7000;
let timer;

export function toast(text) {
  const element = document.getElementById("toast");
  element?.replaceChildren(text);
  clearTimeout(timer);
  timer = setTimeout(() => element?.replaceChildren(), SHOWN_MS);
}
