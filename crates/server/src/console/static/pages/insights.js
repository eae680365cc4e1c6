// What the team costs, and where it falls short.

import { get, path } from "../api.js";
import { chart, legend } from "../chart.js";
import { amount, badge, code, counted, empty, fold, h, heading, link, prose, table } from "../dom.js";
import { lazyFold, live, remember } from "../view.js";

/** @typedef {import("../dom.js").Usage & {failures: number}} Spent */
/** @typedef {Spent & {key: string, runs: number, days?: Record<string, Spent>}} Row */
/** @typedef {{kind: string, id: string, via: string[]}} Power */
/**
 * @typedef {{workers: {id: string, change: string, gained: Power[], lost: Power[]}[],
 *   requests: {request: string, before: ?string, after: ?string}[]}} Diff
 */
/**
 * @typedef {{unanswered: {requests: string[], nearest: ?string}[], unused: string[],
 *   suggestions: {worker: string, examples: string[], effect: number}[]}} Gaps
 */

const DAY_MILLIS = 24 * 3600 * 1000;
const MOST_ROWS = 50;
/** More colours than this cannot be told apart. */
const MOST_SERIES = 5;

/** @type {(spent: Spent) => number} */
const tokens = (spent) => spent.input_tokens + spent.output_tokens;

/** @type {(key: string) => string} */
const nameOf = (key) => (key === "*" ? "All others" : key || "The operator");

/** @type {(rows: Row[], days: string[]) => import("../dom.js").Child[]} */
function charts(rows, days) {
  const groups = rows.slice(0, MOST_SERIES).map((row) => ({ label: nameOf(row.key), rows: [row] }));
  if (rows.length > MOST_SERIES) groups.push({ label: nameOf("*"), rows: rows.slice(MOST_SERIES) });
  /** @type {(measure: (spent: Spent) => number) => import("../chart.js").Series[]} */
  const series = (measure) =>
    groups.map(({ label, rows }) => ({
      label,
      values: days.map((day) => rows.reduce((sum, row) => sum + (row.days?.[day] ? measure(row.days[day]) : 0), 0)),
    }));
  /** @type {(value: number) => string} */
  const whole = (value) => value.toLocaleString();
  const isPriced = rows.every(({ unpriced_calls }) => !unpriced_calls);
  return [
    h(
      "div",
      "columns",
      chart(
        isPriced ? "Cost" : "Cost, of the calls with a price",
        days,
        series(({ cost }) => cost ?? 0),
        amount,
      ),
      chart("Tokens", days, series(tokens), whole),
      chart(
        "Failures",
        days,
        series(({ failures }) => failures),
        whole,
      ),
    ),
    legend(series(tokens)),
  ];
}

/** @type {(rows: Row[], by: string) => HTMLElement} */
function usageTable(rows, by) {
  /** @type {(row: Row) => import("../dom.js").Child[]} */
  const cells = (row) => [
    by === "worker" && row.key !== "*" ? link("worker", row.key) : nameOf(row.key),
    ...[row.runs, row.failures, tokens(row)].map((count) => count.toLocaleString()),
    row.cost === null ? "unknown" : `${row.unpriced_calls ? "at least " : ""}${amount(row.cost)}`,
  ];
  return table([by.charAt(0).toUpperCase() + by.slice(1), "Runs", "Failures", "Tokens", "Cost"], rows.map(cells));
}

/** @type {(tag: "ins" | "del", powers: Power[]) => import("../dom.js").Child[]} */
const powerLines = (tag, powers) => [
  powers
    .slice(0, MOST_ROWS)
    .map(({ kind, id, via }) =>
      h(tag, "", `${tag === "ins" ? "+" : "-"} ${kind} ${id}${via.length ? `, through ${via.join(" → ")}` : ""}`),
    ),
  powers.length > MOST_ROWS && h("span", "muted", `  and ${powers.length - MOST_ROWS} more`),
];

/** @type {(diff: Diff) => import("../dom.js").Child} */
const drawDiff = ({ workers, requests }) => [
  !workers.length && !requests.length && h("p", "muted", "They change nothing that a worker can do."),
  ...workers.map(({ id, change, gained, lost }) =>
    h(
      "div",
      "card stack",
      h("p", "row", h("strong", "", id), badge(change)),
      h("pre", { class: "diff", tabindex: 0 }, ...powerLines("ins", gained), ...powerLines("del", lost)),
    ),
  ),
  requests.length > 0 &&
    table(
      ["Request", "Went to", "Would go to"],
      requests.map((it) => [it.request, it.before ?? "nobody", it.after ?? "nobody"]),
    ),
  Math.max(workers.length, requests.length) === MOST_ROWS && h("p", "muted", prose("`workforce diff` lists them all.")),
];

/** @type {(status: {watching: boolean}) => import("../dom.js").Child[]} */
const edits = ({ watching }) => [
  watching && [
    h("h2", "", "Uncommitted edits"),
    lazyFold("diff", "What they change, against HEAD", async () => drawDiff(await get(`diff?limit=${MOST_ROWS}`))),
  ],
];

/** @type {(gaps: Gaps) => import("../dom.js").Child[]} */
const drawGaps = ({ unanswered, unused, suggestions }) => [
  h("h2", "", "Requests that found nobody"),
  unanswered.length
    ? unanswered.map(({ requests, nearest }) =>
        fold(
          requests[0],
          `${requests[0]} (${counted(requests.length, "request")})`,
          code(requests.join("\n")),
          nearest && h("p", "", "Nearest: ", link("worker", nearest)),
        ),
      )
    : h("p", "muted", "None."),
  suggestions.length > 0 && h("h2", "", "Examples to add"),
  suggestions.map(({ worker, examples, effect }) =>
    h(
      "div",
      "card stack",
      h("p", "", link("worker", worker), `: ${(effect * 100).toFixed(1)} points on the team's other requests`),
      code(examples.map((it) => `- ${JSON.stringify(it)}`).join("\n")),
    ),
  ),
  h("h2", "", unused.length < MOST_ROWS ? `Never used: ${unused.length}` : `Never used: the first ${MOST_ROWS}`),
  h(
    "p",
    "row",
    unused.map((id) => h("code", "", id)),
  ),
];

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function insights({ query, signal }) {
  const changed = () => {
    remember({ by: by.value, days: days.value });
    usage.refresh();
    gaps.refresh();
  };
  /** @type {(label: string, chosen: string, values: string[], text: (value: string) => string) => HTMLSelectElement} */
  const choice = (label, chosen, values, text) =>
    h(
      "select",
      { "aria-label": label, change: changed },
      values.map((value) => h("option", { value, selected: value === chosen }, text(value))),
    );
  const by = choice("Group by", query.get("by") ?? "worker", ["worker", "model", "user"], (it) => `By ${it}`);
  const days = choice(
    "Time",
    query.get("days") ?? "7",
    ["1", "7", "30", "90"],
    (it) => `Last ${counted(Number(it), "day")}`,
  );
  /** The days in UTC, up to today. */
  const dates = (count = Number(days.value)) =>
    Array.from({ length: count }, (_, at) =>
      new Date(Date.now() - (count - 1 - at) * DAY_MILLIS).toISOString().slice(0, 10),
    );
  const since = () => `${dates()[0]}T00:00:00Z`;

  const load = async (key = by.value, shown = dates()) => ({
    key,
    shown,
    rows: await get(path`usage?by=${key}&since=${since()}&daily=true&limit=${MOST_ROWS}`),
  });
  const usage = live(signal, load, ({ key, shown, rows }) =>
    rows.length
      ? [...charts(rows, shown), usageTable(rows, key)]
      : [empty("No runs in this time", "Start one in Chat.")],
  );
  const gaps = live(signal, () => get(path`gaps?since=${since()}&limit=${MOST_ROWS}`), drawGaps);
  return [
    heading("Insights", "What the team uses, and what it is asked in vain. Days are in UTC.", by, days),
    usage.root,
    live(signal, () => get("status"), edits).root,
    gaps.root,
  ];
}
