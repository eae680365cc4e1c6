// Every skill and resource, and one of them in full.

import { get, path, post } from "../api.js";
import { badge, code, counted, empty, fill, h, heading, libraryLink, link } from "../dom.js";
import { live, offsetIn, pager, remember, searchField } from "../view.js";

/** @typedef {{kind: string, id: string, description: string, hidden?: boolean, excerpt?: string}} Item */
/** @typedef {{total: number, items: Item[]}} Page */

const PAGE_SIZE = 50;
const MOST_WORKERS = 200;

const COUNTED_DAYS = 30;

/**
 * A label for each item. They are filled in later, since counting reads the journal.
 * @type {(items: {kind: string, id: string}[]) => HTMLElement[]}
 */
function useCounts(items) {
  const labels = items.map(() => h("span", "muted small"));
  const [skills, resources] = ["skill", "resource"].map((kind) =>
    items.filter((it) => it.kind === kind).map((it) => it.id),
  );
  const since = new Date(Date.now() - COUNTED_DAYS * 86_400_000).toISOString();
  /** @type {(counts: {skills: number[], resources: number[]}) => void} */
  const show = (counts) =>
    items.forEach(({ kind, id }, at) => {
      const count = kind === "skill" ? counts.skills[skills.indexOf(id)] : counts.resources[resources.indexOf(id)];
      fill(labels[at], `${counted(count, "use")} in ${COUNTED_DAYS} days`);
    });
  if (items.length) post("library/uses", { skills, resources, since }).then(show, () => {});
  return labels;
}

/** @type {(item: Item & {path: string, text: string, files: string[], workers: string[]}) => import("../dom.js").Child[]} */
const whole = ({ kind, id, description, hidden, path, text, files, workers }) => [
  heading(id, description, badge(kind), hidden && badge("hidden from models")),
  h("p", "row", h("code", "", path), useCounts([{ kind, id }])),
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

/** @type {(item: Item, uses: HTMLElement) => HTMLElement} */
const card = ({ kind, id, description, hidden, excerpt }, uses) =>
  h(
    "article",
    "card",
    h("p", "row", libraryLink(kind, id), badge(kind), hidden && badge("hidden"), uses),
    h("p", "", description),
    excerpt && h("p", "plain small excerpt", excerpt),
  );

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function library({ id, query, signal }) {
  if (id)
    return [live(signal, () => get(path`library/item?kind=${query.get("kind") ?? "skill"}&id=${id}`), whole).root];

  let offset = offsetIn(query);
  /** @type {(to: number) => void} */
  const turn = (to) => {
    offset = to;
    remember({ q: search.value, offset: to ? String(to) : "" });
    list.refresh();
  };
  const search = searchField("Search the library", query.get("q"), () => turn(0));
  /** @type {(page: Page) => import("../dom.js").Child[]} */
  const draw = ({ total, items }) => [
    useCounts(items).map((uses, at) => card(items[at], uses)),
    !items.length && empty("Nothing to show", "Skills go in `skills/`, and resources in `resources/`."),
    pager(offset, PAGE_SIZE, total, turn),
  ];
  const list = live(signal, () => find(search.value.trim(), offset), draw);
  return [heading("Library", "The skills and resources that workers draw on.", search), list.root];
}
