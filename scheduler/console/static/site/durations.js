// The durations that the plan has learned, beside their standards.

import { list } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { length } from "../lib/time.js";
import { bad, Exports, html } from "../lib/widgets.js";
import { naturally } from "../lib/words.js";
import { EntryTable } from "./entries.js";

const HEADINGS = ["Part", "Step", "Machine", "Runs", "A piece: standard", "learned", "Setup: standard", "learned"];

/** A time for one piece keeps its fraction. */
const exactly = (seconds) =>
  seconds ? (seconds < 7200 ? `${+(seconds / 60).toPrecision(3)} min` : length(seconds)) : "";

export function Durations({ now }) {
  const durations = useLoad(() => list("ListDurations", "durations"), Math.floor(now / 60));
  const nameOf = ({ part = "", operation, resource }) => `${part} ${operation} ${resource}`;
  const items = (durations ?? [])
    .map((one) => [nameOf(one), one])
    .sort(([a, one], [b, other]) => Number(!one.standardIsWrong) - Number(!other.standardIsWrong) || naturally(a, b));
  const row = ([, one]) => [
    ...[one.part, one.operation, one.resource, one.runs],
    ...[one.standardPieceSeconds, one.learnedPieceSeconds, one.standardSetupSeconds, one.learnedSetupSeconds].map(
      exactly,
    ),
    one.standardIsWrong && bad("standard is wrong"),
  ];
  const empty =
    "Nothing is learned yet. Each finished operation of a job that names its part teaches its time, and the plan then uses that.";
  return (
    durations &&
    html`<${EntryTable} title="Learned durations" headings=${HEADINGS} ...${{ items, row, empty }}
    buttons=${items.length > 0 && html`<${Exports} table="durations" />`} />`
  );
}
