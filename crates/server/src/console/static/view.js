// Keeps a part of a page in step with the server.

import { get, news, path, queryOf } from "./api.js";
import { button, failure, fill, fold, h } from "./dom.js";

/** Health, and the runs of other processes, change with no event. */
const POLL_MILLIS = 5000;

/**
 * What a page is given. `id` and `query` come from its address, and `signal` aborts when it is left.
 * @typedef {{id: string, query: URLSearchParams, signal: AbortSignal}} Visit
 */

/**
 * Redraws `root`, keeping the focus and the open disclosures, which are known by `data-key`.
 * @param {HTMLElement} root
 * @param {import("./dom.js").Child[]} children
 */
export function redraw(root, ...children) {
  const open = new Set([...root.querySelectorAll("details[open]")].map((it) => it.getAttribute("data-key")));
  const focused = root.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  fill(root, ...children);
  for (const details of root.querySelectorAll("details")) details.open ||= open.has(details.getAttribute("data-key"));
  const again = focused && root.querySelector(`[data-key="${CSS.escape(focused)}"]`);
  if (again instanceof HTMLElement || again instanceof SVGElement) again.focus({ preventScroll: true });
}

/**
 * Wraps `task` so that it runs once at a time, and once more if it was asked for meanwhile.
 * @param {() => Promise<void>} task
 * @returns {() => Promise<void>}
 */
export function coalesced(task) {
  let [isBusy, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    try {
      while (isWanted) {
        isWanted = false;
        await task();
      }
    } finally {
      isBusy = false;
    }
  };
}

/**
 * Calls `task` every few seconds while the tab is in view.
 * @param {AbortSignal} signal
 * @param {() => unknown} task
 * @param {number} [millis]
 */
export function poll(signal, task, millis = POLL_MILLIS) {
  const timer = setInterval(() => document.hidden || task(), millis);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/**
 * An element that shows `draw` of what `load` gives, now and whenever the team changes.
 * @template T
 * @param {AbortSignal} signal
 * @param {() => Promise<T>} load
 * @param {(data: T) => import("./dom.js").Child[]} draw
 * @returns {{root: HTMLElement, refresh: () => Promise<void>}}
 */
export function live(signal, load, draw) {
  const root = h("div", "stack", h("p", "muted", "Loading…"));
  let shown = "";
  const refresh = coalesced(async () => {
    try {
      const data = await load();
      const json = JSON.stringify(data);
      if (json !== shown) redraw(root, ...draw(data));
      shown = json;
    } catch (fault) {
      shown = "";
      fill(root, failure(fault));
    }
  });
  news.addEventListener("change", refresh, { signal });
  refresh();
  return { root, refresh };
}

/**
 * Keeps `values` in the address, so that going back or reloading finds the page as it was.
 * @param {Record<string, string>} values
 */
export function remember(values) {
  const query = queryOf(values);
  history.replaceState(null, "", (location.hash.split("?")[0] || "#/") + (query && `?${query}`));
}

/**
 * A disclosure whose content is loaded when it is opened.
 * @type {(key: string, summary: import("./dom.js").Child, load: () => Promise<import("./dom.js").Child>) => HTMLDetailsElement}
 */
export function lazyFold(key, summary, load) {
  const content = h("div", "stack");
  const details = fold(key, summary, content);
  details.addEventListener("toggle", async () => details.open && fill(content, await load().catch(failure)));
  return details;
}

/** @type {(label: string, value: ?string, input: () => unknown) => HTMLInputElement} */
export const searchField = (label, value, input) =>
  h("input", { type: "search", placeholder: label, "aria-label": label, value, input });

/** @type {(query: URLSearchParams) => number} */
export const offsetIn = (query) => Math.max(0, parseInt(query.get("offset") ?? "") || 0);

/**
 * Says which of `total` things a page shows, and leads to the pages beside it.
 * @type {(offset: number, size: number, total: number, turn: (offset: number) => void) => HTMLElement | false}
 */
export const pager = (offset, size, total, turn) =>
  (offset > 0 || total > size) &&
  h(
    "div",
    "row",
    h(
      "span",
      "muted",
      `${offset < total ? `${offset + 1}–${Math.min(total, offset + size)}` : "None"} of ${total.toLocaleString()}`,
    ),
    offset > 0 && button("Previous", () => turn(Math.max(0, offset - size))),
    offset + size < total && button("Next", () => turn(offset + size)),
  );

/**
 * A field for a worker's id, which suggests those that match what is typed.
 * @param {string} value
 * @param {string} placeholder
 * @param {(id: string) => unknown} picked Called with a worker's id once that is typed in full, or with nothing.
 * @param {boolean} [waitsForEnter] Where picking leaves the page, a longer id may still be on its way.
 * @returns {HTMLElement}
 */
export function workerPicker(value, placeholder, picked, waitsForEnter) {
  const options = h("datalist", { id: "workers" });
  const input = h("input", { list: "workers", value, placeholder, "aria-label": "Worker", spellcheck: "false" });
  let chosen = value;
  let isConfirmed = false;
  const suggest = coalesced(async () => {
    const typed = input.value.trim();
    /** @type {{workers: {id: string}[]}} */
    const { workers } = await get(path`team?limit=20&query=${typed}`).catch(() => ({ workers: [] }));
    fill(
      options,
      workers.map(({ id }) => h("option", { value: id })),
    );
    const isWhole = !typed || workers.some(({ id }) => id === typed);
    if (isWhole && typed !== chosen && (isConfirmed || !waitsForEnter)) picked((chosen = typed));
  });
  for (const name of ["focus", "input", "change"]) {
    input.addEventListener(name, () => {
      isConfirmed = name === "change";
      suggest();
    });
  }
  return h("span", "picker", input, options);
}

/**
 * Keeps what is typed into `field` under `key`, for as long as the tab is open.
 * @template {HTMLInputElement | HTMLTextAreaElement} F
 * @param {string} key
 * @param {F} field
 * @returns {F}
 */
export function drafted(key, field) {
  const name = `workforce-draft:${key}`;
  field.value = sessionStorage.getItem(name) ?? "";
  field.dataset.key = key;
  field.addEventListener("input", () =>
    field.value ? sessionStorage.setItem(name, field.value) : sessionStorage.removeItem(name),
  );
  return field;
}
