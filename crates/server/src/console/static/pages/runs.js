// The latest runs, and one run in full.

import { get, news, path, queryOf } from "../api.js";
import { button, code, empty, failure, fill, h, heading, link, spentBy, statusBadges, table, time } from "../dom.js";
import { runView } from "../run.js";
import { lazyFold, live, poll, remember } from "../view.js";

/** @typedef {import("../run.js").Outcome} Outcome */

const PAGE_SIZE = 50;
const STATUSES = ["waiting", "running", "interrupted", "completed", "failed", "cancelled"];

/**
 * The run as a case for `cases.yaml`. JSON is YAML too, so any text survives.
 * @type {(outcome: Outcome) => Promise<HTMLElement>}
 */
async function asCase({ run, task }) {
  /** @type {Outcome} */
  const { output, approvals } = await get(path`runs/${run}`);
  const expected = approvals.length
    ? `waits-for: ${JSON.stringify(approvals.map(({ tool }) => tool))}`
    : `answer-contains: ${JSON.stringify(typeof output === "string" ? output.slice(0, 60) : "")}`;
  const text = `- request: ${JSON.stringify(task)}\n  ${expected}\n`;
  // Only a secure page has a clipboard.
  const copy = button("Copy", () => navigator.clipboard.writeText(text).then(() => fill(copy, "Copied")));
  return h("div", "stack", code(text), isSecureContext && h("div", "row", copy));
}

/** @type {(id: string, signal: AbortSignal) => HTMLElement} */
function one(id, signal) {
  const root = h("div", "stack", h("p", "muted", "Loading…"));
  /** @type {(outcome: Outcome) => unknown} */
  const show = (outcome) => {
    const { worker, parent, conversation, task, user, started_at } = outcome;
    return (
      signal.aborted ||
      fill(
        root,
        heading(
          "Run",
          [link("worker", worker), " · ", time(started_at)],
          parent && link("runs", parent, "Delegating run", "button"),
          conversation &&
            h(
              "a",
              { class: "button", href: path`#/chat/${worker}?conversation=${conversation}&user=${user ?? ""}` },
              "Conversation",
            ),
        ),
        h("p", "plain asked", task),
        runView(outcome, signal, true),
        lazyFold("case", "As a case for cases.yaml", () => asCase(outcome)),
      )
    );
  };
  get(path`runs/${id}`).then(show, (fault) => fill(root, failure(fault)));
  return root;
}

/** @type {(outcome: Outcome) => import("../dom.js").Child[]} */
const row = ({ run, task, worker, failure, truncated, started_at, ...use }) => [
  h("span", "task", link("runs", run, task.slice(0, 120) || run)),
  h("span", "row tight", statusBadges({ status: use.status, failure, truncated })),
  worker,
  h("span", "muted", spentBy(use)),
  time(started_at),
];

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function runs({ id, query, signal }) {
  if (id) return [one(id, signal)];
  let before = query.get("before") ?? "";
  const chosen = () => ({
    ...Object.fromEntries(Object.entries(filters).map(([name, it]) => [name, it.value.trim()])),
    before,
  });
  /** @type {(to: string) => void} */
  const turn = (to) => {
    before = to;
    remember(chosen());
    list.refresh();
  };
  /** @type {(name: string, label: string, type?: string) => HTMLInputElement} */
  const field = (name, label, type) =>
    h("input", { type, placeholder: label, "aria-label": label, value: query.get(name), input: () => turn("") });
  const filters = {
    status: h(
      "select",
      { "aria-label": "Status", change: () => turn("") },
      h("option", { value: "" }, "Any status"),
      STATUSES.map((status) => h("option", { selected: status === query.get("status") }, status)),
    ),
    worker: field("worker", "Worker"),
    user: field("user", "User"),
    trigger: field("trigger", "Trigger"),
    since: field("since", "Since", "date"),
  };

  /** @type {() => Promise<Outcome[]>} */
  const load = async () => {
    const since = filters.since.value && new Date(`${filters.since.value}T00:00`).toISOString();
    return (await get(`runs?${queryOf({ ...chosen(), since })}`)).filter((/** @type {Outcome} */ it) => !it.parent);
  };
  /** @type {(page: Outcome[]) => import("../dom.js").Child[]} */
  const draw = (page) => [
    page.length
      ? table(["Task", "Status", "Worker", "Used", "Started"], page.map(row))
      : empty("No runs to show", "Start one in Chat, or with `workforce run WORKER TASK`."),
    h(
      "div",
      "row",
      before && button("Latest", () => turn("")),
      page.length === PAGE_SIZE && button("Earlier", () => turn(page[PAGE_SIZE - 1].run)),
    ),
  ];
  const list = live(signal, load, draw);
  news.addEventListener("run", list.refresh, { signal });
  poll(signal, list.refresh);
  return [
    heading("Runs", "From every process that shares this state."),
    h("div", "row", Object.values(filters)),
    list.root,
  ];
}
