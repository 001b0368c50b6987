// How a station's page and its printed list describe a task.

import { clock, day, moment } from "../lib/time.js";
import { joined } from "../lib/words.js";

export const amount = (number) => number.toLocaleString("en", { maximumFractionDigits: 3 });
export const stepOf = ({ operation, lotOf }) => (lotOf ? `${lotOf}, lot ${operation.split("#").at(-1)}` : operation);
export const nameOf = (task) => `${task.job} · ${stepOf(task)}`;

/** Without the day if that is today. */
export const when = (time, now) => (day(time) === day(now) ? clock(time) : moment(time));

export function pauseOf({ pause, quantity, good }) {
  if (pause === null) return "";
  return joined([joined(["Paused", quantity && `${amount(good)} of ${amount(quantity)} good`], " at "), pause], ": ");
}

/** What to know before and during the work, each as a short sentence. */
export function instructionsOf(task, now) {
  const { isRunning, setup, family, needs, transfer, waitsFor, handovers } = task;
  const taken = needs.map(([resource, count]) => (count > 1 ? `${resource} × ${count}` : resource));
  return [
    !isRunning && waitsFor.length > 0 && `It follows ${waitsFor.join(" and ")}.`,
    !isRunning && setup && `Set up ${family ? `for ${family} ` : ""}first, from ${when(setup, now)}.`,
    taken.length > 0 && `It needs ${taken.join(", ")}.`,
    transfer > 0 && `Pass the pieces on in batches of ${amount(transfer)}.`,
    ...handovers
      .filter(([time]) => time > now)
      .slice(0, 1)
      .map(([time, operator]) => `Hand over to ${operator} at ${when(time, now)}.`),
  ].filter(Boolean);
}
