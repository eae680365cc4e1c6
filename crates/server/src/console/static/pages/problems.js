// What `workforce check` finds in the files.

import { get } from "../api.js";
import { badge, code, counted, empty, h, heading, prose } from "../dom.js";
import { live } from "../view.js";

const MOST_SHOWN = 200;

/** @typedef {{severity: string, code: string, message: string, rendered: string}} Problem */

/** @type {(problem: Problem) => HTMLElement} */
const card = (problem) =>
  h(
    "article",
    "card stack",
    h(
      "div",
      "row",
      badge(problem.severity),
      h("strong", "", prose(problem.message)),
      h("span", "muted small", problem.code),
    ),
    // Its first line is the message again.
    h("div", "source", code(problem.rendered.slice(problem.rendered.indexOf("\n") + 1))),
  );

/** @type {(all: Problem[]) => import("../dom.js").Child[]} */
function draw(all) {
  if (!all.length)
    return [empty("No problems", "Every file loads. Under `workforce dev`, this page follows your saves.")];
  const [errors, others] = [true, false].map((isError) =>
    all.filter(({ severity }) => (severity === "error") === isError),
  );
  const rest =
    all.length > MOST_SHOWN ? `. These are the first ${MOST_SHOWN}; \`workforce check\` lists them all.` : "";
  return [
    h("p", "muted", prose(`${counted(errors.length, "error")} and ${counted(others.length, "warning")}${rest}`)),
    [...errors, ...others].slice(0, MOST_SHOWN).map(card),
  ];
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function problems({ signal }) {
  return [
    heading("Problems", "An error keeps a declaration out. With a warning, it still loads."),
    live(signal, () => get("problems"), draw).root,
  ];
}
