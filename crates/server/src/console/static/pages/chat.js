// A conversation with one worker.

import { get, news, path, post, queryOf, randomId } from "../api.js";
import { composer } from "../composer.js";
import { button, empty, failure, fill, h, heading, link, table, time } from "../dom.js";
import { runView } from "../run.js";
import { coalesced, live, poll, remember, searchField, workerPicker } from "../view.js";

/** @typedef {import("../run.js").Outcome} Outcome */

const NEAR_THE_END = 40;
const TURNS_AT_ONCE = 20;

/** @type {(id: string) => HTMLElement} */
const picker = (id) => workerPicker(id, "Find a worker", (to) => location.assign(path`#/chat/${to}`), true);

/** @type {(page: {workers: {id: string, description: string}[]}) => import("../dom.js").Child[]} */
const choices = ({ workers }) => [
  workers.length
    ? h(
        "div",
        "members",
        workers.map(({ id, description }) =>
          h("article", "card member", link("chat", id), h("p", "muted", description)),
        ),
      )
    : empty("Nobody to talk to", "Add a worker, and it appears here."),
];

/**
 * Keeps the end of the page in view as `element` grows, unless the reader has scrolled away from it.
 * @param {HTMLElement} element
 * @param {AbortSignal} signal
 */
function stayAtEnd(element, signal) {
  let height = 0;
  const observer = new ResizeObserver(() => {
    const { scrollHeight } = document.documentElement;
    if (scrollY + innerHeight >= height - NEAR_THE_END) scrollTo(0, scrollHeight);
    height = scrollHeight;
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

/** @typedef {{id: string, user: ?string, worker: string, task: string, at: string}} Conversation */

/** @type {(conversation: Conversation) => import("../dom.js").Child[]} */
const row = ({ id, user, worker, task, at }) => [
  h(
    "a",
    { class: "task", href: path`#/chat/${worker}?conversation=${id}&user=${user ?? ""}` },
    task || "An attachment",
  ),
  worker,
  user,
  time(at),
];

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
function conversations({ query, signal }) {
  let before = query.get("before") ?? "";
  /** @type {(to: string) => void} */
  const turn = (to) => {
    before = to;
    remember({ q: search.value, before });
    list.refresh();
  };
  const search = searchField("Search conversations", query.get("q"), () => turn(""));
  /** @type {(page: {conversations: Conversation[], next: ?string}) => import("../dom.js").Child[]} */
  const draw = ({ conversations, next }) => [
    conversations.length
      ? table(["Last message", "With", "User", "When"], conversations.map(row))
      : h("p", "muted", next ? "None among the latest turns." : "None."),
    h("div", "row", before && button("Latest", () => turn("")), next && button("Earlier", () => turn(next))),
  ];
  const list = live(signal, () => get(`conversations?${queryOf({ query: search.value, before })}`), draw);
  return [h("div", "top", h("h2", "", "Conversations"), search), list.root];
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function chat({ id, query, signal }) {
  if (!id)
    return [
      heading("Chat", "Pick a worker to talk to.", picker("")),
      live(signal, () => get("team?limit=12"), choices).root,
      ...conversations({ id, query, signal }),
    ];

  const conversation = query.get("conversation") ?? `console-${randomId()}`;
  const user = h("input", {
    placeholder: "As the operator",
    "aria-label": "As user",
    value: query.get("user"),
    size: 14,
  });
  const hint = empty(
    `Ask ${id} something`,
    "Enter sends, and Shift+Enter starts a new line. `/name` invokes a skill. Paste or drop an image or a PDF.",
  );
  const [turns, fault] = [h("div", { class: "stack turns", role: "log" }, hint), h("div")];
  const [loadFault, earlier] = [h("div"), h("div", "row")];
  const shown = new Set();
  stayAtEnd(turns, signal);

  /** @type {(outcome: Outcome, isEarlier?: boolean) => void} */
  const show = (outcome, isEarlier) => {
    if (shown.has(outcome.run) || signal.aborted) return;
    shown.add(outcome.run);
    hint.remove();
    user.disabled = true;
    remember({ conversation, user: user.value.trim() });
    const asked = h("p", "plain asked", outcome.task);
    turns[isEarlier ? "prepend" : "append"](asked, runView(outcome, signal, !query.has("conversation")));
    if (!isEarlier) asked.scrollIntoView();
  };
  /** The latest first. @type {(before?: string) => Promise<Outcome[]>} */
  const loadTurns = async (before = "") => {
    const asked = queryOf({ conversation, user: user.value.trim(), limit: String(TURNS_AT_ONCE), before });
    return (await get(`runs?${asked}`)).filter((/** @type {Outcome} */ { parent }) => !parent);
  };
  /** @type {(page: Outcome[]) => void} */
  const offerEarlier = (page) => {
    const showEarlier = async () => {
      const more = await loadTurns(page.at(-1)?.run).catch((error) => void fill(loadFault, failure(error)));
      more?.forEach((turn) => show(turn, true));
      if (more) offerEarlier(more);
    };
    fill(earlier, page.length === TURNS_AT_ONCE && button("Earlier turns", showEarlier));
  };
  const catchUp = coalesced(async () => {
    try {
      const page = await loadTurns();
      if (!shown.size) offerEarlier([...page]);
      page.reverse().forEach((turn) => show(turn));
      fill(loadFault);
    } catch (error) {
      if (!shown.size) fill(loadFault, failure(error));
    }
  });
  news.addEventListener("change", catchUp, { signal });
  news.addEventListener("run", (event) => /** @type {CustomEvent} */ (event).detail.type === "started" && catchUp(), {
    signal,
  });
  poll(signal, catchUp);
  if (query.has("conversation")) catchUp();

  /** @type {(message: object, key: string) => Promise<void>} */
  const deliver = async (message, key) =>
    show(await post("runs", { worker: id, conversation, user: user.value.trim() || null, ...message }, key));
  return [
    heading("Chat", ["With ", link("worker", id)], picker(id), user, link("chat", id, "New conversation", "button")),
    loadFault,
    earlier,
    turns,
    composer(id, fault, deliver),
  ];
}
