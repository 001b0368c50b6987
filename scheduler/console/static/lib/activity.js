// What a camera says of its station: whether it runs or stands.

import { clock, day, moment } from "./time.js";
import { joined } from "./words.js";

export const cycleTime = (seconds) => `${Number(seconds.toPrecision(seconds < 100 ? 2 : 3))}\u00a0s`;

/** A short sentence, or "" if no camera knows. */
export function activityOf({ stations, now }, resource) {
  const { state, since, cycleSeconds } = stations?.find(({ name }) => name === resource) ?? {};
  if (state === "running") return joined(["Running", cycleSeconds && `${cycleTime(cycleSeconds)} a cycle`], ", ");
  if (state !== "standing") return "";
  return joined(["Standing", since && (day(since) === day(now) ? clock(since) : moment(since))], " since ");
}
