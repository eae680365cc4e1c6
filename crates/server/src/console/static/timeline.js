// A run's events as a tree: each delegate's steps stand under the call that started it.

import { get, path } from "./api.js";
import { badge, code, duration, fold, h, link, spent, statusBadges } from "./dom.js";
import { lazyFold } from "./view.js";

/**
 * An event of `/v1/runs/{id}/events`. Its other fields depend on `type`.
 * @typedef {{type: string, run: string, worker: string, at: string, position?: number} & Record<string, any>} RunEvent
 */

/** @type {Map<string, string>} */
const KINDS = new Map([
  ["delegate", "delegate"],
  ["loadSkill", "skill"],
]);

/**
 * @param {string} kind
 * @param {import("./dom.js").Child} title
 * @param {string} measure
 * @returns {HTMLElement}
 */
function line(kind, title, measure) {
  return h("span", "step", h("span", `kind ${kind}`, kind), h("span", "title", title), h("span", "muted", measure));
}

/**
 * One tool call, from its first event.
 * @param {RunEvent} first
 * @param {Map<string, RunEvent[]>} byRun
 * @returns {import("./dom.js").Child}
 */
function call({ run, call, tool, arguments: input }, byRun) {
  const own = byRun.get(run)?.filter((event) => event.call === call) ?? [];
  const [returned, decided] = ["tool_returned", "approval_decided"].map((type) => own.find((it) => it.type === type));
  const isOver = byRun.get(run)?.some(({ type }) => type === "ended");
  const isHeld = !isOver && ["approval_needed", "question_asked"].includes(own[own.length - 1].type);
  const wasCalled = own.some(({ type }) => type === "tool_called");
  const subject = Object.values(input ?? {}).find((value) => typeof value === "string");
  const title = [
    KINDS.has(tool) ? h("strong", "", input?.worker ?? input?.name ?? tool) : h("strong", "", tool),
    !KINDS.has(tool) && subject && h("span", "muted", subject.slice(0, 200)),
    isHeld && badge("waiting"),
    decided && badge(decided.approved ? "approved" : "denied"),
    isOver && !returned && badge(wasCalled ? "cut short" : "not run"),
    returned?.is_error &&
      decided?.approved !== false &&
      badge(/^interrupted/i.test(returned.result) ? "interrupted" : "error"),
  ];
  const child = `${run}.${call}`;
  return [
    fold(
      child,
      line(KINDS.get(tool) ?? "tool", title, returned ? duration(returned.millis) : ""),
      code(input),
      returned && code(returned.result),
    ),
    byRun.has(child) && steps(child, byRun),
  ];
}

/** @type {(event: RunEvent) => Promise<import("./dom.js").Child>} */
async function exchange({ run, position = 0, text, model }) {
  const reply = [h("h3", "", "Its reply"), code(text || "It only called tools.")];
  if (!model) return reply;
  /** @type {{system: ?string, messages: {role: string, text: string, attachments: string[]}[]}} */
  const { system, messages } = await get(path`runs/${run}/sent/${position}`);
  const sent = messages.flatMap(({ role, text, attachments }) => [
    h("p", "muted small", [role, ...attachments].join(" · ")),
    code(text),
  ]);
  return [
    h("h3", "", "What it was sent"),
    h("p", "muted small", "system"),
    code(system ?? "It was not stored."),
    ...sent,
    ...reply,
  ];
}

/** @type {(event: RunEvent, byRun: Map<string, RunEvent[]>) => HTMLElement} */
function wait(event, byRun) {
  const own = byRun.get(event.run) ?? [];
  const next = own[own.indexOf(event) + 1];
  const what = event.type === "waiting" ? "For a person" : "For a provider or a delegate";
  return line("wait", what, next ? duration(Date.parse(next.at) - Date.parse(event.at)) : "still");
}

/**
 * @param {RunEvent} event
 * @param {Map<string, RunEvent[]>} byRun
 * @returns {import("./dom.js").Child}
 */
function step(event, byRun) {
  switch (event.type) {
    case "replied":
      return lazyFold(
        `at ${event.position}`,
        line(
          "model",
          [event.model ?? "routing", event.truncated && badge("cut short")],
          spent(event.usage, event.millis),
        ),
        () => exchange(event),
      );
    case "waiting":
    case "delayed":
      return wait(event, byRun);
    case "compacted":
      return line("model", "The history was shortened", spent(event.usage, event.millis));
    case "discarded":
      return line("model", [badge("discarded"), event.reason], "");
    case "corrected":
    case "notice":
    case "retrying":
      return line("note", event.message ?? `Trying again: ${event.reason}`, "");
    case "question_asked":
      return line("note", `It asks: ${event.question}`, "");
    case "question_answered":
      return line("note", `The answer: ${event.answer}`, "");
    case "approval_needed":
    case "tool_called":
      return (
        byRun.get(event.run)?.find((other) => other.call === event.call && other.tool) === event && call(event, byRun)
      );
    case "ended": {
      const { status, failure, truncated } = event;
      return line(
        "end",
        [link("runs", event.run, event.worker), ...statusBadges({ status, failure, truncated }), event.error],
        duration(event.millis),
      );
    }
    default:
      return null;
  }
}

/** @type {(run: string, byRun: Map<string, RunEvent[]>) => HTMLElement} */
const steps = (run, byRun) =>
  h(
    "ol",
    "timeline",
    byRun
      .get(run)
      ?.map((event) => step(event, byRun))
      .map((shown) => (shown ? h("li", "", shown) : null)),
  );

/**
 * @param {string} run
 * @param {RunEvent[]} events Its own, and those of the runs under it.
 * @returns {HTMLElement}
 */
export function timeline(run, events) {
  /** @type {Map<string, RunEvent[]>} */
  const byRun = new Map(events.map((event) => [event.run, []]));
  for (const event of events) byRun.get(event.run)?.push(event);
  return steps(run, byRun);
}
