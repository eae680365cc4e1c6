// The log of who came, changed and went.

import { get, path } from "../api.js";
import { diff } from "../diff.js";
import { badge, empty, h, heading, time } from "../dom.js";
import { lazyFold, live } from "../view.js";

const PAGE_SIZE = 50;

/** @typedef {{seq: number, at: string, event: string, worker: string, origin: string}} InventoryEvent */

/** @type {(event: InventoryEvent) => HTMLElement} */
function entry({ seq, at, event, worker, origin }) {
  const title = h("span", "title", badge(event), h("strong", "", worker), h("span", "muted", origin));
  const load = async () => {
    const { before, after } = await get(path`changes/${seq}`);
    return diff(before, after);
  };
  return h(
    "li",
    "",
    lazyFold(String(seq), h("span", "step", h("span", "muted seq", String(seq)), title, time(at)), load),
  );
}

/** @type {(events: InventoryEvent[]) => HTMLElement} */
export const changes = (events) =>
  events.length
    ? h("ol", "card results", events.map(entry))
    : empty("Nothing is logged", "A worker is logged when its file is first read.");

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function inventory({ query, signal }) {
  const before = query.get("before");
  /** @type {(events: InventoryEvent[]) => import("../dom.js").Child[]} */
  const draw = (events) => {
    const oldest = events.at(-1)?.seq ?? 0;
    return [
      changes(events),
      h(
        "div",
        "row",
        before && h("a", { class: "button", href: "#/inventory" }, "Latest"),
        events.length === PAGE_SIZE && h("a", { class: "button", href: path`#/inventory?before=${oldest}` }, "Older"),
      ),
    ];
  };
  return [
    heading("Inventory", "Every change to the team, the latest first. Open one to see what it changed."),
    live(signal, () => get(before ? path`changes?before=${before}` : "changes"), draw).root,
  ];
}
