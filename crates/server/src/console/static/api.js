// The only file that talks to the server.

const ROOT = new URL("../v1/", import.meta.url);
const TOKEN_KEY = `workforce-token:${ROOT.pathname}`;

/** Sends `change` when the team changes, `run` at a step, `preview` at a piece of text, and `locked` at a refusal. */
export const news = new EventTarget();

/** @param {string} token Kept for this tab only. */
export function setToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/** @returns {boolean} */
export function hasToken() {
  return Boolean(sessionStorage.getItem(TOKEN_KEY));
}

/**
 * A path with each value escaped.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 * @returns {string}
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/**
 * @param {string} route
 * @param {RequestInit} options
 * @returns {Promise<Response>}
 */
async function send(route, options) {
  const headers = new Headers(options.headers);
  if (hasToken()) headers.set("authorization", `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`);
  const response = await fetch(new URL(route, ROOT), { ...options, headers, cache: "no-store" }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  const message = body?.error?.message ?? `The server answered ${response.status}.`;
  // A GET carries no Origin, so its 403 means that the token is only a caller's.
  if (response.status === 401 || (response.status === 403 && !options.method)) {
    const detail = response.status === 401 ? "That token was refused." : message;
    news.dispatchEvent(new CustomEvent("locked", { detail }));
  }
  throw new Error(message);
}

/**
 * @param {string} route
 * @returns {Promise<any>}
 */
export async function get(route) {
  return (await send(route, {})).json();
}

/**
 * Whether the token opens `route`. A refusal does not lock the page.
 * @param {string} route
 * @returns {Promise<boolean>}
 */
export async function opens(route) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` };
  return fetch(new URL(route, ROOT), { headers }).then(
    ({ ok }) => ok,
    () => false,
  );
}

/**
 * A query of those `values` that are not empty.
 * @type {(values: Record<string, string>) => string}
 */
export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();

/** @type {() => string} */
export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("");

/**
 * @param {string} route
 * @param {object} [body]
 * @param {string} [key] With the same key, a request that is sent again does nothing more.
 * @returns {Promise<any>}
 */
export async function post(route, body = {}, key) {
  const headers = { "content-type": "application/json", ...(key && { "idempotency-key": key }) };
  return (await send(route, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/**
 * Reads server-sent events to their end. `EventSource` cannot send the token as a header.
 * @param {string} route
 * @param {AbortSignal} signal
 * @param {(name: string, data: any) => void} heard
 * @param {number} [after] The id of the last event that was read.
 * @returns {Promise<void>}
 */
export async function stream(route, signal, heard, after) {
  const response = await send(route, { signal, headers: after ? { "last-event-id": String(after) } : {} });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const lines of blocks.map((block) => block.split("\n"))) {
      const [name, data] = ["event:", "data:"].map((key) => lines.find((it) => it.startsWith(key))?.slice(key.length));
      if (data) heard(name?.trim() ?? "", JSON.parse(data));
    }
  }
}
