// Keeps a part of a page in step with the server.

import { consoleRoute, get, news, path, queryOf } from "./api.js";
import { failure, fill, h } from "./dom.js";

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
 */
export function poll(signal, task) {
  const timer = setInterval(() => document.hidden || task(), POLL_MILLIS);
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
 * A field for a worker's id, which suggests those that match what is typed.
 * @param {string} value
 * @param {string} placeholder
 * @param {(id: string) => unknown} picked
 * @returns {HTMLElement}
 */
export function workerPicker(value, placeholder, picked) {
  const options = h("datalist", { id: "workers" });
  const input = h("input", { list: "workers", value, placeholder, "aria-label": "Worker", spellcheck: "false" });
  const suggest = coalesced(async () => {
    /** @type {{workers: {id: string}[]}} */
    const { workers } = await get(consoleRoute(path`team?limit=20&query=${input.value}`)).catch(() => ({
      workers: [],
    }));
    fill(
      options,
      workers.map(({ id }) => h("option", { value: id })),
    );
  });
  input.addEventListener("focus", suggest);
  input.addEventListener("input", suggest);
  input.addEventListener("change", () => picked(input.value.trim()));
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
