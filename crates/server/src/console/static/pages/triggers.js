// Schedules and webhooks: what comes next, what came last, and firing and pausing them.

import { get, path, post } from "../api.js";
import { badge, button, empty, failure, fill, fold, h, heading, link, prose, time } from "../dom.js";
import { live, poll } from "../view.js";

/** @typedef {{at: string, outcome: string, run: ?string, count?: number, error?: string}} Firing */
/**
 * @typedef {{worker: string, name: string, schedule: ?string, timezone: ?string, next: ?string, last: ?Firing,
 *   firings: Firing[], paused: boolean, off: ?string}} Trigger
 */

const MOST_SHOWN = 200;

/** @type {(firing: Firing) => HTMLElement} */
const firing = ({ at, outcome, run, count, error }) =>
  h("span", "row", time(at), badge(outcome), count ? `${count} in a row` : error, run && link("runs", run));

/** @type {(trigger: Trigger, act: (action: string) => unknown) => HTMLElement} */
function card({ worker, name, schedule, timezone, next, last, firings, paused, off }, act) {
  const id = `${worker}/${name}`;
  return h(
    "article",
    "card stack",
    h(
      "div",
      "row spread",
      h("span", "row", h("strong", "", link("worker", worker), ` / ${name}`), paused && badge("paused")),
      h(
        "span",
        "row",
        button("Fire now", () => act("fire"), "", `fire ${id}`),
        button(paused ? "Resume" : "Pause", () => act(paused ? "resume" : "pause"), "", `pause ${id}`),
      ),
    ),
    h(
      "p",
      "row",
      h("code", "", schedule ? `${schedule} ${timezone ?? "UTC"}` : `POST /hooks/${id}`),
      next && h("span", "", "Next: ", time(next)),
    ),
    off && h("p", "notice warn", prose(`It is off: ${off}.`)),
    last ? firing(last) : h("p", "muted", "It has not fired yet."),
    firings.length > 1 && fold(id, "Earlier firings", firings.slice(1).map(firing)),
  );
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function triggers({ signal }) {
  const fault = h("div");
  /** @type {(trigger: Trigger) => (action: string) => unknown} */
  const acting =
    ({ worker, name }) =>
    (action) =>
      post(path`triggers/${worker}/${name}/${action}`).then(
        () => fill(fault) && list.refresh(),
        (error) => fill(fault, failure(error)),
      );
  /** @type {(all: Trigger[]) => import("../dom.js").Child[]} */
  const draw = (all) => [
    all.length
      ? all.slice(0, MOST_SHOWN).map((it) => card(it, acting(it)))
      : empty("No triggers", "Add `triggers` to a WORKER.md."),
    all.length > MOST_SHOWN && h("p", "muted", prose("`workforce triggers` lists the rest.")),
  ];
  const list = live(signal, () => get("triggers"), draw);
  poll(signal, list.refresh);
  return [
    heading("Triggers", prose("`workforce serve` fires the schedules. Under `dev`, fire them here.")),
    fault,
    list.root,
  ];
}
