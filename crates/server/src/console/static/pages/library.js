// Every skill and resource, and one of them in full.

import { get, path, post } from "../api.js";
import { badge, button, code, counted, empty, h, heading, link } from "../dom.js";
import { live, remember } from "../view.js";

/** @typedef {{kind: string, id: string, description: string, hidden?: boolean, excerpt?: string}} Item */
/** @typedef {{total: number, items: Item[]}} Page */

const PAGE_SIZE = 50;
const MOST_WORKERS = 200;

/** @type {(kind: string, id: string) => HTMLElement} */
const itemLink = (kind, id) => h("a", { href: path`#/library/${id}?kind=${kind}`, "data-key": `${kind} ${id}` }, id);

/** @type {(item: Item & {path: string, text: string, files: string[], workers: string[]}) => import("../dom.js").Child[]} */
const whole = ({ kind, id, description, hidden, path, text, files, workers }) => [
  heading(id, description, badge(kind), hidden && badge("hidden from models")),
  h("p", "", h("code", "", path)),
  code(text),
  files.length > 0 && [
    h("h2", "", "Files"),
    h(
      "p",
      "row",
      files.map((file) => h("code", "", file)),
    ),
  ],
  h("h2", "", `In the reach of ${counted(workers.length, "worker")}`),
  h(
    "p",
    "row",
    workers.slice(0, MOST_WORKERS).map((worker) => link("worker", worker)),
  ),
];

/** @type {(query: string, offset: number) => Promise<Page>} */
async function find(query, offset) {
  if (!query) return get(path`library?offset=${offset}`);
  const ask = (/** @type {string} */ domain) => post("discover", { query, domain, limit: PAGE_SIZE / 2 });
  /** @type {{domains: {entries: (Item & {purpose: string})[]}[]}[]} */
  const answers = await Promise.all(["skills", "resources"].map(ask));
  const entries = answers.flatMap(({ domains }) => domains.flatMap(({ entries }) => entries));
  return { total: entries.length, items: entries.map((it) => ({ ...it, description: it.purpose })) };
}

/** @type {(item: Item) => HTMLElement} */
const card = ({ kind, id, description, hidden, excerpt }) =>
  h(
    "article",
    "card",
    h("p", "row", itemLink(kind, id), badge(kind), hidden && badge("hidden")),
    h("p", "", description),
    excerpt && h("p", "plain muted small", excerpt),
  );

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function library({ id, query, signal }) {
  if (id)
    return [live(signal, () => get(path`library/item?kind=${query.get("kind") ?? "skill"}&id=${id}`), whole).root];

  let offset = Math.max(0, parseInt(query.get("offset") ?? "") || 0);
  /** @type {(to: number) => void} */
  const turn = (to) => {
    offset = to;
    remember({ q: search.value, offset: to ? String(to) : "" });
    list.refresh();
  };
  const label = "Search the library";
  const search = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value: query.get("q"),
    input: () => turn(0),
  });
  /** @type {(page: Page) => import("../dom.js").Child[]} */
  const draw = ({ total, items }) => [
    items.length ? items.map(card) : empty("Nothing to show", "Skills go in `skills/`, and resources in `resources/`."),
    h(
      "div",
      "row",
      offset > 0 && button("Previous", () => turn(Math.max(0, offset - PAGE_SIZE))),
      offset + PAGE_SIZE < total && button("Next", () => turn(offset + PAGE_SIZE)),
    ),
  ];
  const list = live(signal, () => find(search.value.trim(), offset), draw);
  return [heading("Library", "The skills and resources that workers draw on.", search), list.root];
}
