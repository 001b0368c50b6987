// Calls to the scheduler. The token travels in a header, never in a cookie or an address.
// Paths are relative, so that a proxy may serve the console under any path.

/** A failed call. `status` is the HTTP status, or 0 if the scheduler's answer did not arrive. */
export class Refusal extends Error {
  /** @param {Record<string, any>} details */
  constructor(message, status, details = {}) {
    super(message);
    this.status = status;
    this.details = details;
  }
}

const SITE_ATTEMPTS = 5;

const storedToken = () => sessionStorage.getItem("token") ?? localStorage.getItem("token");
export const isSignedIn = () => storedToken() !== null;

export function forgetToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem("token");
}

/** The token is kept until the tab is closed or, if it `stays`, until somebody signs out. */
export function signIn(token, stays = false) {
  sessionStorage.removeItem("token");
  (stays ? localStorage : sessionStorage).setItem("token", token.trim());
}

/** `crypto.randomUUID` is missing from a page that a proxy serves without TLS. */
export const newRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {"json" | "blob"} form @returns {Promise<any>} */
async function request(path, form, { seconds = 120, ...options } = {}) {
  // A page of another site cannot send this header, which the server relies on behind a proxy.
  const headers = new Headers({ "x-requested-with": "console" });
  const token = storedToken();
  if (token) headers.set("authorization", `Bearer ${encodeURIComponent(token)}`);
  let response;
  try {
    response = await fetch(path, { headers, signal: AbortSignal.timeout(1000 * seconds), ...options });
    if (response.ok) return await response[form]();
  } catch {
    throw new Refusal("The scheduler does not answer.", 0);
  }
  const { message, ...details } = await response.json().catch(() => ({}));
  if (!message) {
    const text = `The scheduler or its proxy answers with status ${response.status}.`;
    throw new Refusal(text, response.status < 500 ? response.status : 0);
  }
  // A file's name keeps its case.
  const sentence = message.replace(/^[a-z](?![^,:]*\.\w+[,:])/, (first) => first.toUpperCase());
  throw new Refusal(sentence, response.status, details);
}

export const read = (path, options) => request(`console/${path}`, "json", options);
export const post = (path, fields = {}) => read(path, { method: "POST", body: new URLSearchParams(fields) });
export const readBlob = (path) => request(`console/${path}`, "blob");

/** Calls any method of the gRPC API, with its messages in protobuf's JSON form. */
export function call(method, message = {}) {
  return request(`api/${method}`, "json", /** @type {object} */ ({ method: "POST", body: JSON.stringify(message) }));
}

/** Returns the items in `field` of all pages of a List method. */
export async function list(method, field, message = {}) {
  const items = [];
  let page = { nextPageToken: undefined };
  do {
    page = await call(method, { ...message, pageToken: page.nextPageToken });
    items.push(...(page[field] ?? []));
  } while (page.nextPageToken);
  return items;
}

/** Calls a method that changes something. The page then catches up at once. */
export async function change(method, message) {
  try {
    return await call(method, message);
  } catch (refusal) {
    if (!refusal.status) refusal.message += " The change may or may not have been made.";
    throw refusal;
  } finally {
    dispatchEvent(new Event("changed"));
  }
}

/**
 * Changes the site without losing what others change meanwhile. `edit` gets the site as it is, and
 * returns `{ site, updateMask }`, or nothing to leave it. It runs again if somebody came between.
 */
export async function changeSite(edit) {
  for (let attempt = 1; ; attempt++) {
    const latest = await call("GetSite");
    const update = await edit(latest);
    try {
      return update && (await change("UpdateSite", { ...update, site: { ...update.site, etag: latest.etag } }));
    } catch (refusal) {
      if (refusal.details.field !== "site.etag" || attempt === SITE_ATTEMPTS) throw refusal;
    }
  }
}

export async function download(path, name) {
  const href = URL.createObjectURL(await readBlob(`export/${path}`));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
