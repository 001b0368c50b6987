// Times are seconds since 1970. They are shown and typed in the site's zone, with the offsets that the
// server sends. The browser's own zone data may be older, and is never used.

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const DAY_S = 86400;

/** `offsets` holds pairs of a time and the offset from UTC that begins then, oldest first. */
let zone = { key: "", offsets: [[0, 0]] };

export const zoneKey = () => zone.key;

export function setZone(sent) {
  zone = sent;
}

/** How far the site's clocks are ahead of UTC, in seconds. */
export const offsetAt = (time) => (zone.offsets.findLast(([since]) => since <= time) ?? zone.offsets[0])[1];

/** The time at which the site's clocks read `wall`: the first of two, or the old offset's if they skip it. */
export function fromWall(wall) {
  const candidates = [wall - offsetAt(wall - DAY_S), wall - offsetAt(wall + DAY_S)];
  return candidates.find((time) => time + offsetAt(time) === wall) ?? candidates[0];
}

const wallDate = (time) => new Date(1000 * (time + offsetAt(time)));

export const toInput = (time) => wallDate(time).toISOString().slice(0, 16);

/** Reads a time field. If it still reads `shown`, that is kept with its seconds and its offset. */
export function fromInput(text, shown) {
  if (shown && text === toInput(shown)) return shown;
  const time = fromWall(Date.parse(`${text}Z`) / 1000);
  if (toInput(time) !== text) throw new Error(`There is no ${text.replace("T", " ")}: the clocks skip it.`);
  return time;
}

export const toApi = (time) => new Date(1000 * time).toISOString();
export const fromApi = (text) => text && Date.parse(text) / 1000;

export const clock = (time, seconds = false) =>
  wallDate(time)
    .toISOString()
    .slice(11, seconds ? 19 : 16);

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

export const periodOf = ({ startTime, endTime }) => period(fromApi(startTime), fromApi(endTime));

export function length(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (minutes < 120) return `${minutes} min`;
  return minutes < 2880 ? `${+(minutes / 60).toFixed(1)} h` : `${+(minutes / 1440).toFixed(1)} d`;
}
