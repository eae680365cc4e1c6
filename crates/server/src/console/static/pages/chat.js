// A conversation with one worker.

import { consoleRoute, get, news, path, post, queryOf, randomId } from "../api.js";
import { button, empty, failure, fill, h, heading, link, table, time } from "../dom.js";
import { runView } from "../run.js";
import { coalesced, drafted, live, poll, remember, workerPicker } from "../view.js";

/** @typedef {import("../run.js").Outcome} Outcome */

const NEAR_THE_END = 40;
const MOST_TURNS = 1000;
const RUNS_SEARCHED = 200;

/** @type {(id: string) => HTMLElement} */
const picker = (id) => workerPicker(id, "Find a worker", (to) => location.assign(path`#/chat/${to}`));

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

/**
 * The conversations of the latest runs, with a search of what was said in them.
 * @type {(signal: AbortSignal) => import("../dom.js").Child[]}
 */
function conversations(signal) {
  const label = "Search conversations";
  const search = h("input", { type: "search", placeholder: label, "aria-label": label, input: () => list.refresh() });
  /** @type {() => Promise<Outcome[]>} */
  const load = async () => {
    /** @type {Outcome[]} */
    const runs = await get(`runs?limit=${RUNS_SEARCHED}`);
    const found = runs.filter(
      (it) => it.conversation && `${it.task} ${it.output}`.toLowerCase().includes(search.value.toLowerCase()),
    );
    return found.filter(
      (run) => run === found.find((it) => it.conversation === run.conversation && it.user === run.user),
    );
  };
  /** @type {(run: Outcome) => import("../dom.js").Child[]} */
  const row = ({ worker, conversation, user, task, started_at }) => [
    h(
      "a",
      { href: path`#/chat/${worker}?conversation=${conversation ?? ""}&user=${user ?? ""}` },
      task.slice(0, 120) || "An attachment",
    ),
    worker,
    user,
    time(started_at),
  ];
  const list = live(signal, load, (runs) => [
    runs.length ? table(["Last message", "With", "User", "When"], runs.map(row)) : h("p", "muted", "None."),
  ]);
  return [h("div", "top", h("h2", "", "Conversations"), search), list.root];
}

/** @type {(file: File) => Promise<{name: string, data: string}>} */
const encoded = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: String(reader.result).split(",")[1] });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });

/**
 * The field for a message, which takes images and PDFs by paste and by drop.
 * @param {string} worker
 * @param {HTMLElement} fault
 * @param {(message: object, key: string) => Promise<void>} deliver
 * @returns {HTMLElement}
 */
function composer(worker, fault, deliver) {
  const field = h("textarea", { rows: 2, class: "grow", placeholder: `Message ${worker}`, "aria-label": "Message" });
  const input = drafted(`message ${worker}`, field);
  const [send, attached] = [h("button", "primary", "Send"), h("div", "row")];
  /** @type {File[]} */
  let files = [];
  // The key stays until the server has answered, so that sending the same again starts no second run.
  let attempt = { text: "", key: "" };

  /** @type {(now: File[]) => void} */
  const attach = (now) => {
    files = now;
    attempt = { text: "", key: "" };
    fill(
      attached,
      files.map((file) => button(`Remove ${file.name}`, () => attach(files.filter((it) => it !== file)))),
    );
  };
  /** @type {(event: Event, data: ?DataTransfer) => void} */
  const take = (event, data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    attach([...files, ...Array.from(data.files)]);
  };
  /** @type {(event: Event) => Promise<void>} */
  const submit = async (event) => {
    event.preventDefault();
    const [text, sent] = [input.value, files];
    if (send.disabled || !(text.trim() || sent.length)) return;
    if (!attempt.key || attempt.text !== text) attempt = { text, key: randomId() };
    send.disabled = true;
    try {
      await deliver({ task: text, attachments: await Promise.all(sent.map(encoded)) }, attempt.key);
      // What was typed meanwhile stays.
      if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
      input.dispatchEvent(new Event("input"));
      attach(files.filter((file) => !sent.includes(file)));
      fill(fault);
    } catch (error) {
      fill(fault, failure(error));
    }
    send.disabled = false;
  };
  input.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event),
  );
  /** @type {import("../dom.js").Attributes} */
  const listeners = {
    submit,
    paste: (event) => take(event, event.clipboardData),
    drop: (event) => take(event, event.dataTransfer),
    dragover: (event) => event.preventDefault(),
  };
  return h("form", { class: "composer", ...listeners }, fault, attached, h("div", "row", input, send));
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function chat({ id, query, signal }) {
  if (!id)
    return [
      heading("Chat", "Pick a worker to talk to.", picker("")),
      live(signal, () => get(consoleRoute("team")), choices).root,
      ...conversations(signal),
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
  const loadFault = h("div");
  const shown = new Set();
  stayAtEnd(turns, signal);

  /** @type {(outcome: Outcome) => void} */
  const show = (outcome) => {
    if (shown.has(outcome.run) || signal.aborted) return;
    shown.add(outcome.run);
    hint.remove();
    user.disabled = true;
    remember({ conversation, user: user.value.trim() });
    const asked = h("p", "plain asked", outcome.task);
    turns.append(asked, runView(outcome, signal, !query.has("conversation")));
    asked.scrollIntoView();
  };
  const catchUp = coalesced(async () => {
    const limit = String(shown.size ? 10 : MOST_TURNS);
    /** @type {Outcome[]} */
    const runs = await get(`runs?${queryOf({ conversation, user: user.value.trim(), limit })}`).catch((error) => {
      if (!shown.size) fill(loadFault, failure(error));
      return [];
    });
    if (runs.length) fill(loadFault);
    runs
      .filter(({ parent }) => !parent)
      .reverse()
      .forEach(show);
  });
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
    turns,
    composer(id, fault, deliver),
  ];
}
