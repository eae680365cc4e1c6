// What `workforce check` finds in the files.

import { get, news, queryOf } from "../api.js";
import { badge, code, counted, empty, h, heading, prose, warnings } from "../dom.js";
import { live, offsetIn, pager, poll, remember, searchField } from "../view.js";

const PAGE_SIZE = 50;
/** Cases are no part of the team, so their edits send no event. */
const POLL_MILLIS = 2000;
const STUCK = "Reloading has stopped, and the last good version runs until this is mended.";

/** @typedef {{severity: string, code: string, message: string, rendered: string}} Problem */
/** @typedef {{errors: number, warnings: number, codes: Record<string, number>, stuck: boolean, total: number, problems: Problem[]}} Page */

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

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function problems({ query, signal }) {
  let [offset, chosen] = [offsetIn(query), query.get("code") ?? ""];
  /** @type {(to: number, code?: string) => void} */
  const turn = (to, code = chosen) => {
    [offset, chosen] = [to, code];
    remember({ q: search.value, code, offset: to ? String(to) : "" });
    list.refresh();
  };
  const search = searchField("Search problems", query.get("q"), () => turn(0));
  /** @type {(group: [string, number]) => HTMLElement} */
  const filter = ([code, count]) => {
    const click = () => turn(0, code === chosen ? "" : code);
    return h("button", { click, "aria-pressed": String(code === chosen), "data-key": code }, `${code} (${count})`);
  };
  /** @type {(page: Page) => import("../dom.js").Child[]} */
  const draw = (page) => {
    news.dispatchEvent(new CustomEvent("problems", { detail: page }));
    if (!page.errors && !page.warnings)
      return [empty("No problems", "Every file loads. Under `workforce dev`, this page follows your saves.")];
    return [
      warnings(page.stuck ? [STUCK] : []),
      h("p", "muted", `${counted(page.errors, "error")} and ${counted(page.warnings, "warning")}`),
      h("div", "row small", Object.entries({ ...(chosen && { [chosen]: 0 }), ...page.codes }).map(filter)),
      page.total ? page.problems.map(card) : h("p", "muted", "None matches."),
      pager(offset, PAGE_SIZE, page.total, turn),
    ];
  };
  const load = async () => {
    const asked = queryOf({ query: search.value, code: chosen, offset: String(offset) });
    return { asked, ...(await get(`problems/page?${asked}`)) };
  };
  const list = live(signal, load, draw);
  poll(signal, list.refresh, POLL_MILLIS);
  return [heading("Problems", "An error keeps a declaration out. With a warning, it still loads.", search), list.root];
}
