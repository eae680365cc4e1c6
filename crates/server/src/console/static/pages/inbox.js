// Everything that waits for a person, the oldest first.

import { get, news, path, post } from "../api.js";
import { approvalCard, questionCard } from "../cards.js";
import { empty, failure, fill, h, heading, link, time } from "../dom.js";
import { coalesced, poll } from "../view.js";

/** @typedef {import("../run.js").Outcome} Outcome */

export const MOST_WAITING = 200;

/**
 * The top runs in which something waits. One that is running can have a call that waits beside the others.
 * @returns {Promise<Outcome[]>}
 */
export async function waitingRuns() {
  /** @type {Outcome[][]} */
  const lists = await Promise.all(
    ["waiting", "running"].map((it) => get(`runs?status=${it}&earliest=true&limit=${MOST_WAITING}`)),
  );
  const runs = new Map(lists.flat().map((it) => [it.run, it]));
  return [...runs.values()]
    .filter(({ parent, approvals, questions }) => !parent && approvals.length + questions.length > 0)
    .sort((one, other) => Date.parse(one.started_at) - Date.parse(other.started_at));
}

/** An approver is not shown the task, and has no page of the run. @type {(run: Outcome) => HTMLElement} */
const origin = ({ run, task, user, trigger, started_at }) =>
  h(
    "p",
    "row spread small",
    h(
      "span",
      "",
      `For ${user ?? (trigger ? `the trigger ${trigger}` : "the operator")}`,
      task && [": ", link("runs", run, task.slice(0, 120))],
    ),
    time(started_at),
  );

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function inbox({ signal }) {
  const [list, fault] = [h("div", "stack"), h("div")];
  const nothing = h("div", "", h("p", "muted", "Loading…"));
  /** A decided card keeps its place and its height, so that none moves under the pointer. @type {Map<string, HTMLElement>} */
  const cards = new Map();

  /** @type {(id: string) => Promise<void>} */
  const settle = async (id) => {
    const card = cards.get(id);
    if (!card || card.classList.contains("decided")) return;
    card.classList.add("decided");
    for (const control of card.querySelectorAll("button, input")) control.setAttribute("disabled", "");
    const { approved, by } = await get(path`runs/${id}/decision`).catch(() => ({}));
    const how =
      approved == null ? "It no longer waits." : `${approved ? "Approved" : "Denied"} by ${by ?? "the operator"}.`;
    fill(/** @type {Element} */ (card.querySelector(".verdict")), how);
  };
  /** @type {import("../cards.js").Act} */
  const act = (id, action, body) =>
    post(path`runs/${id}/${action}`, body, `console ${action} ${id}`).then(
      () => settle(id),
      (error) => void fill(fault, failure(error)),
    );
  /** @type {(id: string, run: Outcome, card: () => HTMLElement) => string} */
  const show = (id, run, card) => {
    if (!cards.has(id))
      cards.set(
        id,
        list.appendChild(h("article", "card stack", origin(run), card(), h("p", "verdict muted small", "Waiting."))),
      );
    return id;
  };

  const refresh = coalesced(async () => {
    try {
      const waiting = (await waitingRuns()).flatMap((run) => [
        ...run.approvals.map((it) => show(it.id, run, () => approvalCard(it, act))),
        ...run.questions.map((it) => show(it.id, run, () => questionCard(it, act))),
      ]);
      for (const id of cards.keys()) if (!waiting.includes(id)) settle(id);
      fill(nothing, !cards.size && empty("Nothing waits for you", "Approvals and questions appear here."));
      fill(fault);
    } catch (error) {
      fill(nothing);
      fill(fault, failure(error));
    }
  });
  news.addEventListener("run", refresh, { signal });
  news.addEventListener("change", refresh, { signal });
  poll(signal, refresh);
  refresh();
  return [heading("Inbox", "What waits for a person, the oldest first."), nothing, list, fault];
}
