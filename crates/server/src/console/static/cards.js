// What waits for a person: a call to approve, or a question to answer.

import { textDiff } from "./diff.js";
import { button, h, prose, visible } from "./dom.js";
import { drafted } from "./view.js";

/** @typedef {{id: string, worker: string, tool: string, arguments: any, warning: ?string, replaces?: string}} Approval */
/** @typedef {{id: string, worker: string, question: string, choices: string[]}} Question */
/** @typedef {(id: string, action: string, body?: object) => Promise<void>} Act */

const WHY = "It waits because the tool has side effects, or because `approve` names it.";

/** @type {(value: unknown) => HTMLElement} */
const exactly = (value) =>
  h("pre", { tabindex: 0 }, visible(typeof value === "string" ? value : JSON.stringify(value, null, 2)));

/**
 * What a call would do. Arguments that have no view of their own are shown as JSON, so that none is hidden.
 * @type {(tool: string, input: any, replaces?: string) => import("./dom.js").Child[]}
 */
function effect(tool, input, replaces) {
  /** @type {(...names: string[]) => boolean} */
  const has = (...names) => names.every((name) => typeof input?.[name] === "string");
  /** @type {(...shown: string[]) => HTMLElement | false} */
  const rest = (...shown) => {
    const others = Object.entries(input).filter(([name]) => !shown.includes(name));
    return others.length > 0 && exactly(Object.fromEntries(others));
  };
  /** @type {(verb: string) => HTMLElement} */
  const file = (verb) => h("p", "", verb, h("code", "", visible(input.path)));

  if (tool === "shell" && has("command")) return [exactly(input.command), rest("command")];
  if (tool === "editFile" && has("path", "old", "new"))
    return [file("It changes "), textDiff(input.old, input.new), rest("path", "old", "new")];
  if (tool === "writeFile" && has("path", "content")) {
    const verb = replaces == null ? "It replaces all that may be in " : replaces ? "It replaces " : "It creates ";
    return [file(verb), textDiff(replaces ?? "", input.content), rest("path", "content")];
  }
  return [exactly(input)];
}

/** @type {(send: () => unknown) => (event: Event) => void} */
const submitting = (send) => (event) => {
  event.preventDefault();
  send();
};

/**
 * Its controls are keyed by the call, so that a redraw never moves the focus to another call's.
 * @type {(approval: Approval, act: Act) => HTMLElement}
 */
export function approvalCard({ id, worker, tool, arguments: input, warning, replaces }, act) {
  const reason = drafted(`reason ${id}`, h("input", { placeholder: "Reason, if you deny", "aria-label": "Reason" }));
  return h(
    "div",
    "approval stack",
    h("p", "", h("strong", "", worker), " wants to call ", h("code", "", tool)),
    warning ? h("p", "notice warn", visible(warning)) : h("p", "muted small", prose(WHY)),
    ...effect(tool, input, replaces),
    h(
      "form",
      { class: "row", submit: submitting(() => act(id, "deny", { reason: reason.value })) },
      button("Approve", () => act(id, "approve"), "primary", `approve ${id}`),
      h("button", { "data-key": `deny ${id}` }, "Deny"),
      reason,
    ),
  );
}

/** @type {(question: Question, act: Act) => HTMLElement} */
export function questionCard({ id, worker, question, choices }, act) {
  const own = drafted(
    `own answer ${id}`,
    h("input", { placeholder: "Your answer", "aria-label": "Answer", required: true }),
  );
  return h(
    "div",
    "approval stack",
    h("p", "plain", h("strong", "", worker), " asks: ", visible(question)),
    h(
      "form",
      { class: "row", submit: submitting(() => act(id, "answer", { answer: own.value })) },
      choices.map((choice) => button(choice, () => act(id, "answer", { answer: choice }), "", `${choice} ${id}`)),
      own,
      h("button", { class: "primary", "data-key": `answer ${id}` }, "Answer"),
    ),
  );
}
