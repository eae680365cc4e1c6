// The latest runs, and one run in full.

import { get, news, path } from "../api.js";
import { empty, failure, fill, h, heading, link, spent, statusBadges, table, time } from "../dom.js";
import { runView } from "../run.js";
import { live, poll, remember } from "../view.js";

/** @typedef {import("../run.js").Outcome} Outcome */

const STATUSES = ["waiting", "running", "interrupted", "completed", "failed", "cancelled"];

/** @type {(id: string, signal: AbortSignal) => HTMLElement} */
function one(id, signal) {
  const root = h("div", "stack");
  /** @type {(outcome: Outcome) => unknown} */
  const show = (outcome) => {
    const { worker, parent, conversation, task, started_at } = outcome;
    return (
      signal.aborted ||
      fill(
        root,
        heading(
          "Run",
          [link("worker", worker), " · ", time(started_at)],
          parent && link("runs", parent, "Delegating run", "button"),
          conversation &&
            h("a", { class: "button", href: path`#/chat/${worker}?conversation=${conversation}` }, "Conversation"),
        ),
        h("p", "plain asked", task),
        runView(outcome, signal, true),
      )
    );
  };
  get(path`runs/${id}`).then(show, (fault) => fill(root, failure(fault)));
  return root;
}

/** @type {(outcome: Outcome) => import("../dom.js").Child[]} */
const row = ({ run, task, worker, status, failure, truncated, usage, millis, started_at }) => [
  link("runs", run, task.slice(0, 120) || run),
  worker,
  h("span", "row tight", statusBadges({ status, failure, truncated })),
  h("span", "muted", spent(usage, millis)),
  time(started_at),
];

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function runs({ id, query, signal }) {
  if (id) return [one(id, signal)];
  const filter = h(
    "select",
    { "aria-label": "Status" },
    h("option", { value: "" }, "Any status"),
    STATUSES.map((status) => h("option", { selected: status === query.get("status") }, status)),
  );
  /** @type {(all: Outcome[]) => import("../dom.js").Child[]} */
  const draw = (all) => [
    all.length
      ? table(["Task", "Worker", "Status", "Used", "Started"], all.filter(({ parent }) => !parent).map(row))
      : empty("No runs to show", "Start one in Chat, or with `workforce run WORKER TASK`."),
  ];
  const list = live(signal, () => get(filter.value ? path`runs?status=${filter.value}` : "runs"), draw);
  filter.addEventListener("change", () => {
    remember({ status: filter.value });
    list.refresh();
  });
  news.addEventListener("run", list.refresh, { signal });
  poll(signal, list.refresh);
  return [heading("Runs", "The latest 50, from every process that shares this state.", filter), list.root];
}
