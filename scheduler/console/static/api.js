// Calls to the scheduler. The token travels in a header, never in a cookie or an address.

import { h } from "./dom.js";

export class Refusal extends Error {
  constructor(message, status, details = {}) {
    super(message);
    Object.assign(this, { status, details });
  }
}

export const signIn = (token) => sessionStorage.setItem("token", token.trim());

export async function ask(path, { seconds = 120, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { authorization: `Bearer ${encodeURIComponent(token)}` } : {};
  let response;
  try {
    response = await fetch(path, { headers, signal: AbortSignal.timeout(1000 * seconds), ...options });
  } catch {
    throw new Refusal("The scheduler does not answer.", 0);
  }
  if (response.ok) return response;
  const { message, ...details } = await response.json().catch(() => ({ message: "The scheduler has failed." }));
  // A file's name keeps its case.
  throw new Refusal(message.replace(/^[a-z](?![^,:]*\.\w+[,:])/, (first) => first.toUpperCase()), response.status, details);
}

export const read = async (path, options) => (await ask(`console/${path}`, options)).json();

/** Any method of the gRPC API, with its messages in protobuf's JSON form. */
export async function call(method, request = {}) {
  return (await ask(`api/${method}`, { method: "POST", body: JSON.stringify(request) })).json();
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await ask(`console/export/${path}`)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Wraps `load` so that it runs when `key` has changed, and never twice at a time. */
export function whenChanged(load) {
  let loaded, busy;
  return async (key) => {
    if (busy || key === loaded) return;
    busy = true;
    try {
      await load();
      loaded = key;
    } finally {
      busy = false;
    }
  };
}

/** A call that changes something. The page then catches up at once. */
export async function change(method, request) {
  const answer = await call(method, request);
  dispatchEvent(new Event("changed"));
  return answer;
}
