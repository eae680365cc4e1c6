// A conversation with one worker.

import { consoleRoute, get, path, post } from "../api.js";
import { empty, failure, fill, h, heading, link } from "../dom.js";
import { runView } from "../run.js";
import { live, remember, workerPicker } from "../view.js";

const NEAR_THE_END = 40;

/** @type {() => string} */
const newConversation = () =>
  `console-${Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("")}`;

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

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function chat({ id, query, signal }) {
  if (!id)
    return [
      heading("Chat", "Pick a worker to talk to.", picker("")),
      live(signal, () => get(consoleRoute("team")), choices).root,
    ];

  const conversation = query.get("conversation") ?? newConversation();
  const hint = empty(`Ask ${id} something`, "Enter sends, and Shift+Enter starts a new line. `/name` invokes a skill.");
  const [turns, fault] = [h("div", { class: "stack turns", role: "log" }, hint), h("div")];
  const input = h("textarea", { rows: 2, class: "grow", placeholder: `Message ${id}`, "aria-label": "Message" });
  const send = h("button", "primary", "Send");
  stayAtEnd(turns, signal);

  /** @type {(outcome: import("../run.js").Outcome, isNew: boolean) => void} */
  const show = (outcome, isNew) => {
    hint.remove();
    const asked = h("p", "plain asked", outcome.task);
    turns.append(asked, runView(outcome, signal, isNew));
    asked.scrollIntoView();
  };
  /** @type {(event: Event) => Promise<void>} */
  const submit = async (event) => {
    event.preventDefault();
    if (send.disabled || !input.value.trim()) return;
    send.disabled = true;
    try {
      const outcome = await post("runs", { worker: id, task: input.value, conversation });
      if (signal.aborted) return;
      remember({ conversation });
      input.value = "";
      fill(fault);
      show(outcome, true);
    } catch (error) {
      fill(fault, failure(error));
    }
    send.disabled = false;
  };
  input.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event),
  );

  /** @type {(runs: import("../run.js").Outcome[]) => void} */
  const showEarlier = (runs) =>
    runs
      .filter(({ parent }) => !parent && !signal.aborted)
      .reverse()
      .forEach((run) => show(run, false));
  if (query.has("conversation")) {
    get(path`runs?conversation=${conversation}`).then(showEarlier, (error) => fill(fault, failure(error)));
  }
  return [
    heading("Chat", ["With ", link("worker", id)], picker(id), link("chat", id, "New conversation", "button")),
    turns,
    h("form", { class: "composer", submit }, fault, h("div", "row", input, send)),
  ];
}
