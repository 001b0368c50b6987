// Small pieces of wording that several pages share.

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = (share) => `${Math.round(100 * share)}%`;

/** The last word of a protobuf enum's value, such as "high" for PRIORITY_HIGH. */
export const word = (enumName) => enumName.split("_").at(-1).toLowerCase();

/** Joins the parts that are present. */
export const joined = (parts, separator = " · ") => parts.filter(Boolean).join(separator);

/** Compares names so that A-9 comes before A-10. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** An operation's needs as the orders write them, such as "jig+crew*2". */
export const needsText = (needs = /** @type {any[]} */ ([])) =>
  needs.map(({ resource, amount }) => (amount > 1 ? `${resource}*${amount}` : resource)).join("+");

/** A chance comes from samples, which prove no certainty. */
export const likely = (chance) => `${chance > 0.99 ? "over 99%" : chance < 0.01 ? "under 1%" : percent(chance)} likely`;
