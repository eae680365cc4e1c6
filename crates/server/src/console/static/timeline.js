// A run's events as a tree: each delegate's steps stand under the call that started it.

import { badge, code, duration, fold, h, link, spent, statusBadges } from "./dom.js";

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
  const isHeld = own.every(({ type }) => type === "approval_needed");
  const subject = Object.values(input ?? {}).find((value) => typeof value === "string");
  const title = [
    KINDS.has(tool) ? h("strong", "", input?.worker ?? input?.name ?? tool) : h("strong", "", tool),
    !KINDS.has(tool) && subject && h("span", "muted", subject.slice(0, 200)),
    isHeld && badge("waiting"),
    decided && badge(decided.approved ? "approved" : "denied"),
    returned?.is_error && badge("error"),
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

/**
 * @param {RunEvent} event
 * @param {Map<string, RunEvent[]>} byRun
 * @returns {import("./dom.js").Child}
 */
function step(event, byRun) {
  switch (event.type) {
    case "replied":
      return fold(
        `at ${event.position}`,
        line(
          "model",
          [event.model ?? "routing", event.truncated && badge("cut short")],
          spent(event.usage, event.millis),
        ),
        code(event.text || "It only called tools."),
      );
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
