// Why a file was refused, with the cures that this page can offer.

import { Button, bad, Choice, html, List } from "../lib/widgets.js";
import { joined } from "../lib/words.js";
import { LEAVE_OUT, pairOf } from "./reading.js";

const DURATIONS = ["duration (min)", "duration (h)", "duration (min) per piece", "duration (h) per piece"];
/** For each kind of fault that a field mends, where that is on this page. */
const CURES = {
  date_order: "choose the order under Dates",
  decimal_mark: "choose the mark under Decimals",
  step_order: "choose the order under Operations",
  missing_column: "if it goes by another name, add that below",
};

export const faultText = ({ text, kind }) => joined([text, CURES[kind]], "; ");

export function Faults({ refusal: { status, message, details }, learn, setSheet, setAdd }) {
  const button = (label, action) => html`<${Button} action=${action}>${label}<//>`;
  const cures = ({ setting, value, kind, choices }) => {
    if (setting === "ignore") return button(`Leave ${value} out`, () => learn([[value, LEAVE_OUT]]));
    if (setting === "add") return button("Add the new resources", () => setAdd("yes"));
    if (setting === "sheet") return choices.map((sheet) => button(sheet, () => setSheet(sheet)));
    return kind === "unit" && choices.map((choice) => button(pairOf(choice)[1], () => learn([pairOf(choice)])));
  };
  const line = (fault) => html`
    <div class="row"><p class="fault">${faultText(fault)}</p>${cures(fault)}</div>`;
  return html`
    <h2>${bad(status ? "Nothing was imported" : "No answer came. Choose the file again to see whether it was imported")}</h2>
    <${List} items=${details.faults ?? [{ text: message }]} line=${line} />`;
}

/** Each column that the reader does not know has to be given a meaning, or be left out. */
export function Questions({ headings, meanings, learn }) {
  const options = [
    ["", "Choose…"],
    [LEAVE_OUT, "Leave it out"],
    ...meanings.flatMap((name) => (name === "duration" ? DURATIONS : name)),
  ];
  function onSubmit(event) {
    event.preventDefault();
    learn([...new FormData(event.target).values()].map((meaning, index) => [headings[index], meaning]));
  }
  return html`
    <form onSubmit=${onSubmit}>
      <h2>What do these columns mean?</h2>
      <div class="row fields">
        ${headings.map((heading) => html`<${Choice} label=${heading} name="meaning" options=${options} required />`)}
      </div>
      <div class="row"><button class="primary">Read the file again</button></div>
    </form>`;
}
