// What a worker's `discover` tool would answer, and why it ranks so.

import { post } from "../api.js";
import { badge, button, empty, h, heading, libraryLink, link, warnings } from "../dom.js";
import { live, offsetIn, remember, workerPicker } from "../view.js";

/** A domain may be another program's registry, which should not be asked at each key. */
const PAUSE_MILLIS = 250;
const PAGE_SIZE = 20;
const RANKED_LOWER =
  "It fits more of the request than the entry above. That one leads by rarer words, a shorter text, its examples or its meaning.";

/**
 * @typedef {{id: string, kind: string, purpose: string, fit?: number, weak?: boolean, excerpt?: string, offset?: number}} Entry
 * @typedef {{word: string, fields: string[]}} Match
 * @typedef {{domain: string, entries: Entry[], more?: number, problem?: string}} Listing
 */

/** @type {(match: Match) => HTMLElement} */
const why = ({ word, fields }) =>
  fields.length
    ? h("span", "badge good", h("strong", "", word), ` in ${fields.join(", ")}`)
    : h("span", "badge", `no “${word}”`);

/** @type {(entry: Entry, matches: Match[], above?: Entry) => HTMLElement} */
const result = ({ id, kind, purpose, fit, weak, excerpt, offset = 0 }, matches, above) =>
  h(
    "li",
    "",
    h(
      "div",
      "row spread",
      h(
        "strong",
        "",
        kind === "worker" ? link("worker", id) : ["skill", "resource"].includes(kind) ? libraryLink(kind, id) : id,
        " ",
        weak && badge("weak"),
      ),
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
      h("p", "plain small excerpt", excerpt),
      h("p", "muted small", `Its best passage, at offset ${offset.toLocaleString()}.`),
    ],
    h("div", "row tight", matches.map(why)),
    (fit ?? 0) > (above?.fit ?? 1) && h("p", "muted small", RANKED_LOWER),
  );

/** @type {(answer: {domains: Listing[], matches: Record<string, Match[][]>}, offset: number, turn: (domain: string, offset: number) => void) => import("../dom.js").Child[]} */
function draw({ domains, matches }, offset, turn) {
  if (!domains.length) return [empty("This worker discovers nothing", "Its file or its flow leaves it no domain.")];
  return domains.map(({ domain, entries, more, problem }) => [
    h("h2", "", domain),
    ...warnings(problem ? [problem] : []),
    entries.length
      ? h(
          "ol",
          "card results",
          entries.map((entry, at) => result(entry, matches[domain][at], entries[at - 1])),
        )
      : h("p", "muted", "Nothing in reach matches. Words in a description, tags or examples make an entry match."),
    h(
      "div",
      "row",
      offset > 0 && button("Previous", () => turn(offset > PAGE_SIZE ? domain : "", Math.max(0, offset - PAGE_SIZE))),
      more
        ? button(`Next, of ${more.toLocaleString()} more`, () => turn(domain, offset + PAGE_SIZE), "", `next ${domain}`)
        : null,
    ),
  ]);
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function discover({ query, signal }) {
  let asker = query.get("as") ?? "";
  let [domain, offset] = [query.get("domain") ?? "", offsetIn(query)];
  let pause = 0;
  signal.addEventListener("abort", () => clearTimeout(pause));
  /** @type {(only: string, to: number) => void} */
  const turn = (only, to) => {
    [domain, offset] = [only, to];
    remember({ q: request.value, as: asker, domain, offset: to ? String(to) : "" });
    clearTimeout(pause);
    pause = setTimeout(results.refresh, PAUSE_MILLIS);
  };
  /** @type {(worker: string) => void} */
  const ask = (worker) => {
    asker = worker;
    turn("", 0);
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
    () => post("discover/explain", { query: request.value, as: asker || null, domain: domain || null, offset }),
    (answer) => draw(answer, offset, turn),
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
