// The log of who came, changed and went.

import { consoleRoute, get, path } from "../api.js";
import { diff } from "../diff.js";
import { badge, empty, failure, fill, fold, h, heading, time } from "../dom.js";
import { live } from "../view.js";

/** @typedef {{seq: number, at: string, event: string, worker: string, origin: string}} InventoryEvent */

/** @type {(event: InventoryEvent) => HTMLElement} */
function entry({ seq, at, event, worker, origin }) {
  const body = h("div");
  const details = fold(
    String(seq),
    h(
      "span",
      "step",
      h("span", "muted seq", String(seq)),
      h("span", "title", badge(event), h("strong", "", worker), h("span", "muted", origin)),
      time(at),
    ),
    body,
  );
  details.addEventListener(
    "toggle",
    () =>
      details.open &&
      get(consoleRoute(path`changes/${seq}`)).then(
        ({ before, after }) => fill(body, diff(before, after)),
        (fault) => fill(body, failure(fault)),
      ),
  );
  return h("li", "", details);
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function inventory({ query, signal }) {
  const before = query.get("before");
  /** @type {(events: InventoryEvent[]) => import("../dom.js").Child[]} */
  const draw = (events) => {
    const oldest = events.at(-1)?.seq ?? 0;
    return [
      oldest
        ? h("ol", "card results", events.map(entry))
        : empty("Nothing is logged", "A worker is logged when its file is first read."),
      h(
        "div",
        "row",
        before && h("a", { class: "button", href: "#/inventory" }, "Latest"),
        oldest > 1 && h("a", { class: "button", href: path`#/inventory?before=${oldest}` }, "Older"),
      ),
    ];
  };
  return [
    heading("Inventory", "Every change to the team, the latest first. Open one to see what it changed."),
    live(signal, () => get(consoleRoute(before ? path`changes?before=${before}` : "changes")), draw).root,
  ];
}
