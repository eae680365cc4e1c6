// One run, live: its steps, its answer, and what a person can do about it.

import { get, news, path, post, stream } from "./api.js";
import { approvalCard, questionCard } from "./cards.js";
import { button, failure, fill, fold, h, link, spent, statusBadges, warnings } from "./dom.js";
import { answer } from "./markdown.js";
import { timeline } from "./timeline.js";
import { coalesced, poll, redraw } from "./view.js";

/** @typedef {import("./cards.js").Approval} Approval */
/** @typedef {import("./cards.js").Question} Question */
/**
 * @typedef {{run: string, worker: string, status: string, parent: ?string, conversation: ?string, task: string,
 *   output: unknown, error: ?string, failure: ?string, truncated: boolean, usage: import("./dom.js").Usage,
 *   approvals: Approval[], questions: Question[], outage: ?string, started_at: string, millis: number,
 *   user: ?string, trigger?: string}} Outcome
 */
/** @typedef {import("./cards.js").Act} Act */

/** How long buttons rest after the cards have moved. It is longer than the gap within a double click. */
const REST_MILLIS = 800;

/** @type {(outcome: Outcome) => boolean} */
const isOver = ({ status }) => ["completed", "failed", "cancelled"].includes(status);

/** @type {(outcome: Outcome, act: Act) => import("./dom.js").Child[]} */
function standing(outcome, act) {
  const { run, status, output, error, truncated, approvals, questions, outage, usage, millis } = outcome;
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
      h("span", "muted", spent(usage, millis)),
      link("runs", run, run, "muted"),
      status === "interrupted" && button("Resume", () => act(run, "resume"), "primary"),
      !isOver(outcome) && button("Cancel", () => act(run, "cancel")),
    ),
  ];
}

/**
 * @param {Outcome} outcome The run as it last stood.
 * @param {AbortSignal} signal
 * @param {boolean} showsSteps Whether the timeline starts open.
 * @returns {HTMLElement}
 */
export function runView(outcome, signal, showsSteps) {
  const { run } = outcome;
  const [steps, draft, state, fault] = [h("div"), h("p", "plain"), h("div", "stack"), h("div")];
  /** @type {import("./timeline.js").RunEvent[]} */
  const events = [];
  let [after, frame] = [0, 0];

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

  /** @type {(type: string, event: import("./timeline.js").RunEvent) => void} */
  const heard = (type, event) => {
    if (type === "text") return event.run === run ? draft.append(event.text) : undefined;
    if (event.run === run && ["replied", "retrying", "resumed", "discarded", "ended"].includes(type)) fill(draft);
    after = event.position ?? after;
    events.push(event);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => redraw(steps, timeline(run, events)));
    if (["replied", "resumed", "approval_needed", "question_asked", "delayed"].includes(type)) read().catch(() => {});
  };
  const read = coalesced(async () => {
    /** @type {Outcome} */
    const now = await get(path`runs/${run}`);
    if (JSON.stringify(now) !== JSON.stringify(outcome)) redraw(state, ...standing(now, act));
    const cards = [...now.approvals, ...now.questions];
    if ([...outcome.approvals, ...outcome.questions].some(({ id }, at) => cards[at]?.id !== id)) rest();
    updateButtons();
    outcome = now;
  });
  let isBehind = true;
  const follow = coalesced(async () => {
    if (!isBehind || signal.aborted) return;
    try {
      await stream(path`runs/${run}/events`, signal, heard, after);
      isBehind = !events.some((event) => event.run === run && event.type === "ended");
      await read();
      if (fault.dataset.from === "stream") fill(fault);
    } catch (error) {
      isBehind = true;
      fill(fault, failure(error)).dataset.from = "stream";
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

  const top = run.split(".")[0];
  news.addEventListener("run", (event) => /** @type {CustomEvent} */ (event).detail.run.startsWith(top) && follow(), {
    signal,
  });
  poll(signal, follow);
  follow();
  fill(state, ...standing(outcome, act));
  const details = fold(run, h("span", "muted small", "Steps"), steps);
  details.open = showsSteps;
  return h("div", "card stack run", details, draft, state, fault);
}
