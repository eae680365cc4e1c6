// The workers by team, who may delegate to whom, and the health of remote ones.

import { get, path } from "../api.js";
import { badge, counted, empty, h, heading, link, table, time, warnings } from "../dom.js";
import { graph } from "../graph.js";
import { live, offsetIn, pager, poll, remember, searchField, workerPicker } from "../view.js";

const PAGE_SIZE = 48;

/**
 * @typedef {{id: string, description: string, team: ?string, tags: string[], flow: string,
 *   origin: string, hirer: ?string, health: ?string}} Member
 * @typedef {{total: number, workers: Member[], teams: Record<string, string>, problems: string[],
 *   inactive: {id: string, description: string, protocol: string}[],
 *   nodes: {id: string, health: string, lifecycle: string, last_heartbeat: string}[]}} TeamPage
 */

/** @type {(worker: Member) => string} */
const groupOf = ({ origin, team }) =>
  origin === "remote" ? "Remote" : origin === "hired" ? "Hires" : (team ?? "Organisation");

/** @type {(worker: Member) => HTMLElement} */
const card = ({ id, description, tags, flow, hirer, health }) =>
  h(
    "article",
    "card member",
    h("div", "row", link("worker", id), health && badge(health), flow !== "agent" && badge(flow)),
    h("p", "muted", description),
    h(
      "div",
      "row",
      hirer && badge(`hired by ${hirer}`),
      tags.slice(0, 6).map((tag) => h("span", "badge", tag)),
    ),
  );

/** @type {(page: TeamPage) => import("../dom.js").Child[]} */
function staff({ workers, teams }) {
  const names = [...new Set(workers.map(groupOf))];
  const groups = names.map((name) => workers.filter((worker) => groupOf(worker) === name));
  return [
    h(
      "div",
      "teams",
      groups.map((members, at) =>
        h(
          "section",
          members.length > 4 ? "stack wide" : "stack",
          h("h2", { class: `hue-${at % 6}`, title: Object.hasOwn(teams, names[at]) && teams[names[at]] }, names[at]),
          h("div", "members", members.map(card)),
        ),
      ),
    ),
  ];
}

/** @type {(page: TeamPage) => import("../dom.js").Child[]} */
const outside = ({ inactive, nodes }) => [
  inactive.length > 0 && [
    h("h2", "", "Remote workers that do not answer"),
    table(
      ["Worker", "Purpose", "Protocol", "Health"],
      inactive.map((it) => [it.id, it.description, it.protocol, badge("inactive")]),
    ),
  ],
  nodes.length > 0 && [
    h("h2", "", "Nodes"),
    table(
      ["Node", "Health", "Says", "Last heard"],
      nodes.map((it) => [it.id, badge(it.health), it.lifecycle, time(it.last_heartbeat)]),
    ),
  ],
];

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function team({ query, signal }) {
  let offset = offsetIn(query);
  let centre = query.get("of") ?? "";
  const keep = () => remember({ q: search.value, offset: offset ? String(offset) : "", of: centre });
  /** @type {(to: number) => void} */
  const turn = (to) => {
    offset = to;
    keep();
    list.refresh();
  };
  /** @type {(id: string) => void} */
  const pick = (id) => {
    centre = id;
    keep();
    neighbours.refresh();
  };
  const search = searchField("Search workers", query.get("q"), () => turn(0));
  const loadNeighbours = async () => {
    const id = centre || (await get("team?limit=1")).workers[0]?.id;
    return id && { id, found: await get(path`workers/${id}/neighbours`) };
  };
  const neighbours = live(signal, loadNeighbours, (it) => [it && graph(it.id, it.found, pick)]);
  /** @type {() => HTMLElement} */
  const nobody = () =>
    search.value
      ? empty("No worker matches", "This searches ids, names, descriptions and tags. Discover ranks by request.")
      : empty("No workers yet", "Write `org/workers/<name>/WORKER.md`, or run `workforce init` for an example team.");

  const list = live(
    signal,
    () => get(path`team?limit=${PAGE_SIZE}&offset=${offset}&query=${search.value}`),
    (page) => [
      warnings(page.problems),
      pager(offset, PAGE_SIZE, page.total, turn),
      ...(page.total ? staff(page) : [nobody()]),
      ...outside(page),
    ],
  );
  const counts = live(
    signal,
    () => get("status"),
    (status) => [["worker", "skill", "resource"].map((noun) => counted(status[`${noun}s`], noun)).join(" · ")],
  );
  poll(signal, list.refresh);
  return [
    heading("Team", counts.root, search),
    list.root,
    h("div", "top", h("h2", "", "Who delegates to whom"), workerPicker(centre, "Show a worker", pick)),
    neighbours.root,
  ];
}
