// What a page puts on paper in place of itself.

import { useLayoutEffect } from "../vendor/hooks.js";
import { Button, html, show } from "./widgets.js";

/** A button that prints. `sheet` makes what is printed, also when the browser's own menu is used. */
export function PrintButton({ sheet }) {
  useLayoutEffect(() => {
    const listening = new AbortController();
    addEventListener("beforeprint", () => show("#paper", sheet()), listening);
    addEventListener("afterprint", () => show("#paper", null), listening);
    return () => listening.abort();
  });
  return html`<${Button} action=${() => print()}>Print<//>`;
}
