// What the team costs, and where it falls short.

import { get, path } from "../api.js";
import { code, counted, empty, fold, h, heading, link, table } from "../dom.js";
import { live, remember } from "../view.js";

/** @typedef {import("../dom.js").Usage & {key: string, runs: number}} Row */
/**
 * @typedef {{unanswered: {requests: string[], nearest: ?string}[], unused: string[],
 *   suggestions: {worker: string, examples: string[], effect: number}[]}} Gaps
 */

const DAY_MILLIS = 24 * 3600 * 1000;
const MOST_ROWS = 100;

/** @type {(row: Row) => number} */
const tokens = (row) => row.input_tokens + row.output_tokens;

/** @type {(rows: Row[], by: string) => HTMLElement} */
function usageTable(rows, by) {
  if (!rows.length) return empty("No runs in this time", "Start one in Chat.");
  const shown = (by === "day" ? rows : [...rows].sort((one, other) => tokens(other) - tokens(one))).slice(0, MOST_ROWS);
  const most = Math.max(1, ...shown.map(tokens));
  /** @type {(row: Row) => import("../dom.js").Child[]} */
  const cells = (row) => [
    by === "worker" ? link("worker", row.key) : row.key || "The operator",
    row.runs.toLocaleString(),
    h(
      "span",
      "row",
      h("progress", { max: most, value: tokens(row), "aria-hidden": "true" }),
      tokens(row).toLocaleString(),
    ),
    row.cost === null ? "unknown" : `${row.unpriced_calls ? "at least " : ""}${row.cost.toPrecision(3)}`,
  ];
  return table([by.charAt(0).toUpperCase() + by.slice(1), "Runs", "Tokens", "Cost"], shown.map(cells));
}

/** @type {(gaps: Gaps) => import("../dom.js").Child[]} */
const drawGaps = ({ unanswered, unused, suggestions }) => [
  h("h2", "", "Requests that found nobody"),
  unanswered.length
    ? unanswered
        .slice(0, MOST_ROWS)
        .map(({ requests, nearest }) =>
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
  h("h2", "", `Never used: ${unused.length}`),
  h(
    "p",
    "row",
    unused.slice(0, MOST_ROWS).map((id) => h("code", "", id)),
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
  const by = choice("Group by", query.get("by") ?? "day", ["day", "worker", "model", "user"], (it) => `By ${it}`);
  const days = choice(
    "Time",
    query.get("days") ?? "30",
    ["1", "7", "30", "90"],
    (it) => `Last ${counted(Number(it), "day")}`,
  );
  const since = () => new Date(Date.now() - Number(days.value) * DAY_MILLIS).toISOString();

  const load = async (key = by.value) => ({ key, rows: await get(path`usage?by=${key}&since=${since()}`) });
  const usage = live(signal, load, ({ key, rows }) => [usageTable(rows, key)]);
  const gaps = live(signal, () => get(path`gaps?since=${since()}`), drawGaps);
  return [heading("Insights", "What the team uses, and what it is asked in vain.", by, days), usage.root, gaps.root];
}
