// What a worker's `discover` tool would answer, and why it ranks so.

import { consoleRoute, post } from "../api.js";
import { empty, h, heading, link, warnings } from "../dom.js";
import { live, remember, workerPicker } from "../view.js";

/** A domain may be another program's registry, which should not be asked at each key. */
const PAUSE_MILLIS = 250;

/**
 * @typedef {{id: string, kind: string, purpose: string, fit?: number, excerpt?: string, offset?: number}} Entry
 * @typedef {{word: string, fields: string[]}} Match
 * @typedef {{domain: string, entries: Entry[], more?: number, problem?: string}} Listing
 */

/** @type {(match: Match) => HTMLElement} */
const why = ({ word, fields }) =>
  fields.length
    ? h("span", "badge good", h("strong", "", word), ` in ${fields.join(", ")}`)
    : h("span", "badge", `no “${word}”`);

/** @type {(entry: Entry, matches: Match[]) => HTMLElement} */
const result = ({ id, kind, purpose, fit, excerpt, offset = 0 }, matches) =>
  h(
    "li",
    "",
    h(
      "div",
      "row spread",
      h("strong", "", kind === "worker" ? link("worker", id) : id),
      fit != null &&
        h(
          "label",
          { class: "row small muted", title: "How much of the request it covers" },
          `fit ${Math.round(fit * 100)}%`,
          h("progress", { value: fit }),
        ),
    ),
    h("p", "muted", purpose),
    excerpt && [
      h("pre", "excerpt", excerpt),
      h("p", "muted small", `Its best passage, at offset ${offset.toLocaleString()}.`),
    ],
    h("div", "row tight", matches.map(why)),
  );

/** @type {(answer: {domains: Listing[], matches: Record<string, Match[][]>}) => import("../dom.js").Child[]} */
function draw({ domains, matches }) {
  if (!domains.length) return [empty("This worker discovers nothing", "Its file or its flow leaves it no domain.")];
  return domains.map(({ domain, entries, more, problem }) => [
    h("h2", "", domain),
    ...warnings(problem ? [problem] : []),
    entries.length
      ? h(
          "ol",
          "card results",
          entries.map((entry, at) => result(entry, matches[domain][at])),
        )
      : h("p", "muted", "Nothing in reach matches. Words in a description, tags or examples make an entry match."),
    more ? h("p", "muted", `${more.toLocaleString()} more come after these.`) : null,
  ]);
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function discover({ query, signal }) {
  let asker = query.get("as") ?? "";
  let pause = 0;
  signal.addEventListener("abort", () => clearTimeout(pause));
  /** @type {(worker: string) => void} */
  const ask = (worker) => {
    asker = worker;
    remember({ q: request.value, as: asker });
    clearTimeout(pause);
    pause = setTimeout(results.refresh, PAUSE_MILLIS);
  };
  const request = h("input", {
    type: "search",
    class: "grow",
    placeholder: "Type a request",
    "aria-label": "Request",
    value: query.get("q"),
    input: () => ask(asker),
  });
  const results = live(
    signal,
    () => post(consoleRoute("discover/explain"), { query: request.value, as: asker || null }),
    draw,
  );
  return [
    heading(
      "Discover",
      "What a worker would find for a request, in order. Rarer words, and words in an id, weigh more.",
    ),
    h("div", "row", request, h("span", "muted", "as"), workerPicker(asker, "the operator", ask)),
    results.root,
  ];
}
