// Times are seconds since 1970. They are shown and typed in the site's zone, not the browser's.

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const offsets = new Map();
let zone, offsetFormat;

export function setZone(timeZone) {
  if (timeZone === zone) return;
  zone = timeZone;
  offsetFormat = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  offsets.clear();
}

/** How far the site's clocks are ahead of UTC. They change only on a quarter of an hour. */
export function offsetAt(time) {
  const quarter = Math.floor(time / 900);
  if (!offsets.has(quarter)) {
    const [, sign, hours, minutes] = offsetFormat.format(quarter * 900_000).match(/GMT(\D)(\d\d):(\d\d)/) ?? [];
    offsets.set(quarter, sign ? (sign === "+" ? 60 : -60) * (60 * hours + +minutes) : 0);
  }
  return offsets.get(quarter);
}

export const fromWall = (wall) => wall - offsetAt(wall - offsetAt(wall));
const wallDate = (time) => new Date(1000 * (time + offsetAt(time)));

export const toInput = (time) => wallDate(time).toISOString().slice(0, 16);
export const fromInput = (text) => fromWall(Date.parse(`${text}Z`) / 1000);
export const toApi = (time) => new Date(1000 * time).toISOString();
export const fromApi = (text) => text && Date.parse(text) / 1000;

export const clock = (time, seconds = false) => wallDate(time).toISOString().slice(11, seconds ? 19 : 16);

export function day(time) {
  const date = wallDate(time);
  return `${WEEKDAYS[date.getUTCDay()]} ${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
}

export const moment = (time, seconds) => (time ? `${day(time)} ${clock(time, seconds)}` : "");

/** A job that is due on the 4th is due at its end, which "the 5th, 00:00" would hide. */
export const deadline = (time) => (time && clock(time, true) === "00:00:00" ? `${day(time - 1)} 24:00` : moment(time));

export function period(start, end) {
  if (!start || !end) return start ? `from ${moment(start)}` : "";
  const short = end - start < 300;
  return `${moment(start, short)} to ${day(start) === day(end) ? clock(end, short) : moment(end)}`;
}

export function length(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (minutes < 120) return `${minutes} min`;
  return minutes < 2880 ? `${+(minutes / 60).toFixed(1)} h` : `${+(minutes / 1440).toFixed(1)} d`;
}
