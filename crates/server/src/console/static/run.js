// One run, live: its steps, its answer, and what a person can do about it.

import { get, news, path, post, stream } from "./api.js";
import { approvalCard, questionCard } from "./cards.js";
import { button, failure, fill, fold, h, link, spentBy, statusBadges, warnings } from "./dom.js";
import { answer } from "./markdown.js";
import { previewOf } from "./previews.js";
import { timeline } from "./timeline.js";
import { coalesced, poll, redraw } from "./view.js";

/** @typedef {import("./cards.js").Approval} Approval */
/** @typedef {import("./cards.js").Question} Question */
/**
 * @typedef {{run: string, worker: string, status: string, parent: ?string, conversation: ?string, task: string,
 *   output: unknown, error: ?string, failure: ?string, truncated: boolean, usage: import("./dom.js").Usage,
 *   approvals: Approval[], questions: Question[], outage: ?string, started_at: string, updated_at: string, millis: number,
 *   user: ?string, trigger?: string}} Outcome
 */
/** @typedef {import("./cards.js").Act} Act */

/** How long buttons rest after the cards have moved. It is longer than the gap within a double click. */
const REST_MILLIS = 800;
const TICK_MILLIS = 1000;

/** @type {(outcome: Outcome) => boolean} */
const isOver = ({ status }) => ["completed", "failed", "cancelled"].includes(status);

/** @type {(outcome: Outcome, act: Act) => import("./dom.js").Child[]} */
function standing(outcome, act) {
  const { run, status, output, error, truncated, approvals, questions, outage } = outcome;
  return [
    output != null && answer(output),
    warnings(truncated ? ["A limit cut this answer short, so it may be incomplete."] : []),
    error && failure(error),
    approvals.map((approval) => approvalCard(approval, act)),
    questions.map((question) => questionCard(question, act)),
    warnings(outage ? [`Its model cannot be reached: ${outage}`] : []),
    h(
      "div",
      "row small",
      statusBadges(outcome),
      h("span", "muted spent", spentBy(outcome)),
      link("runs", run, run, "muted"),
      status === "interrupted" && button("Resume", () => act(run, "resume"), "primary"),
      !isOver(outcome) && button("Cancel", () => act(run, "cancel")),
    ),
  ];
}

/**
 * The delegates that have started and not ended, those in the background too.
 * @type {(run: string, events: import("./timeline.js").RunEvent[]) => HTMLElement[]}
 */
function working(run, events) {
  const ended = new Set(events.filter(({ type }) => type === "ended").map((event) => event.run));
  const open = events.filter((event) => event.type === "started" && event.run !== run && !ended.has(event.run));
  return open.map((it) =>
    h(
      "p",
      "row small working",
      link("runs", it.run, it.worker, "badge busy"),
      h("span", "muted", it.task.slice(0, 120)),
    ),
  );
}

/**
 * @param {Outcome} outcome The run as it last stood.
 * @param {AbortSignal} signal
 * @param {boolean} showsSteps Whether the timeline starts open.
 * @returns {HTMLElement}
 */
export function runView(outcome, signal, showsSteps) {
  const { run } = outcome;
  const [steps, delegates, state, fault] = [h("div"), h("div", "stack"), h("div", "stack"), h("div")];
  const draft = h("p", "plain draft");
  const details = fold(run, h("span", "muted small", "Steps"), steps);
  /** @type {import("./timeline.js").RunEvent[]} */
  const events = [];

  // A decided card gives its place to the next one, or to Cancel, which the rest of a double click must not hit.
  let isSending = false;
  let restTimer = 0;
  const updateButtons = () => {
    for (const it of state.querySelectorAll("button")) it.disabled = isSending || restTimer !== 0;
  };
  const rest = () => {
    clearTimeout(restTimer);
    restTimer = setTimeout(() => {
      restTimer = 0;
      updateButtons();
    }, REST_MILLIS);
    updateButtons();
  };

  const showDraft = () => {
    const own = events.filter((event) => event.run === run);
    fill(draft, !isOver(outcome) && previewOf(run, own.at(-1)?.position ?? 0));
  };
  const readSteps = async () => {
    const known = events.length;
    await stream(
      path`runs/${run}/events?follow=false`,
      signal,
      (_, event) => events.push(event),
      events.at(-1)?.position,
    );
    if (events.length === known) return;
    redraw(steps, timeline(run, events));
    redraw(delegates, working(run, events));
  };
  const readStanding = async () => {
    /** @type {Outcome} */
    const now = await get(path`runs/${run}`);
    if (JSON.stringify(now) !== JSON.stringify(outcome)) redraw(state, ...standing(now, act));
    const cards = [...now.approvals, ...now.questions];
    if ([...outcome.approvals, ...outcome.questions].some(({ id }, at) => cards[at]?.id !== id)) rest();
    updateButtons();
    outcome = now;
  };
  // The window's stream only says when to look, so nothing is missed while it is down.
  const follow = coalesced(async () => {
    const hasAllSteps = events.some((event) => event.run === run && event.type === "ended");
    if (signal.aborted || (isOver(outcome) && (hasAllSteps || !(details.open || events.length)))) return;
    try {
      if (!isOver(outcome)) await readStanding();
      await readSteps();
      showDraft();
      if (fault.dataset.from === "reading") fill(fault);
    } catch (error) {
      fill(fault, failure(error)).dataset.from = "reading";
    }
  });
  /** @type {Act} */
  const act = async (id, action, body) => {
    fill(fault).dataset.from = action;
    isSending = true;
    updateButtons();
    await post(path`runs/${id}/${action}`, body).catch((error) => fill(fault, failure(error)));
    isSending = false;
    rest();
    follow();
  };

  /** @type {(event: Event) => string} */
  const runOf = (event) => /** @type {CustomEvent} */ (event).detail.run;
  const top = run.split(".")[0];
  news.addEventListener("run", (event) => runOf(event).startsWith(top) && follow(), { signal });
  news.addEventListener("preview", (event) => runOf(event) === run && showDraft(), { signal });
  news.addEventListener("change", follow, { signal });
  details.addEventListener("toggle", follow);
  poll(signal, follow);
  const showSpent = () => state.querySelector(".spent")?.replaceChildren(spentBy(outcome));
  poll(signal, () => outcome.status === "running" && showSpent(), TICK_MILLIS);
  details.open = showsSteps;
  fill(state, ...standing(outcome, act));
  showDraft();
  follow();
  return h("div", "card stack run", details, delegates, draft, state, fault);
}
