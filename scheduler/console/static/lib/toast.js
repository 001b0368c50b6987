// A short message at the foot of the window.

const [SHOWN_MS, OFFERED_MS] = [7000, 15000];
let timer;

/** @param {{ label: string, action: () => any }} [offer] A button beside the text, such as Undo. */
export function toast(text, offer) {
  const element = document.getElementById("toast");
  element?.replaceChildren(text);
  if (offer) {
    const button = Object.assign(document.createElement("button"), { textContent: offer.label });
    button.addEventListener("click", async () => {
      element?.replaceChildren();
      try {
        await offer.action();
      } catch (failure) {
        toast(failure.message);
      }
    });
    element?.append(button);
  }
  clearTimeout(timer);
  timer = setTimeout(() => element?.replaceChildren(), offer ? OFFERED_MS : SHOWN_MS);
}
