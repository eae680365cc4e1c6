// One worker: its reach, what is out of it and why, and what its model is sent.

import { consoleRoute, get, path } from "../api.js";
import { badge, code, counted, fold, h, heading, link, prose } from "../dom.js";
import { live } from "../view.js";

const MOST_CHIPS = 200;
const BYTES_IN_A_TOKEN = 4;

/**
 * @typedef {{id: string, description: string, flow: string, origin: string, hirer: ?string, health: ?string,
 *   delegates: string[], skills: string[], resources: string[],
 *   prompt: {system: string, tokens: number, tools: {name: string, description: string, parameters: unknown}[]}}} Worker
 * @typedef {{domain: string, rule: string, reason: string, count: number, ids: string[]}} Excluded
 * @typedef {{path: ?string, models: string[], active_skills: string[], excluded: Excluded[], listing: ?string,
 *   tokens_listed: number, tokens_hidden: ?number}} Explained
 */

/** @type {Record<string, string>} */
const LISTINGS = {
  prompt: "Its skills are listed in the prompt.",
  door: "It finds its skills with `discover`.",
  shortlist: "Its catalog is too large for the prompt, so the best matches follow each message.",
};

/** @type {(text: string) => string} */
const estimate = (text) => `about ${counted(Math.ceil(new Blob([text]).size / BYTES_IN_A_TOKEN), "token")}`;

/** @type {(domain: string, ids: string[], count?: number) => HTMLElement} */
const chips = (domain, ids, count = ids.length) =>
  h(
    "div",
    "row tight",
    ids
      .slice(0, MOST_CHIPS)
      .map((id) => (domain === "workers" ? link("worker", id, id, "chip") : h("span", "chip", id))),
    count > MOST_CHIPS && h("span", "muted", `and ${(count - MOST_CHIPS).toLocaleString()} more`),
  );

/** @type {(title: string, domain: string, ids: string[], explained: Explained) => HTMLElement} */
function reach(title, domain, ids, { excluded, active_skills }) {
  const rules = excluded
    .filter((group) => group.domain === domain)
    .map(({ rule, reason, count, ids }) =>
      fold(
        `${domain} ${rule}`,
        [h("strong", "", `${count.toLocaleString()} out of reach. `), ...prose(reason)],
        chips(domain, ids, count),
      ),
    );
  return h(
    "section",
    "card stack",
    h("h3", "", title, " ", badge(ids.length.toLocaleString())),
    ids.length ? chips(domain, ids) : h("p", "muted", "None in reach."),
    domain === "skills" &&
      active_skills.length > 0 && [h("p", "muted", "Always in its prompt"), chips(domain, active_skills)],
    rules.length > 0 && h("div", "stack rules small", rules),
  );
}

/** @type {(label: string, tokens: ?number, note: string) => HTMLElement} */
const cost = (label, tokens, note) =>
  h(
    "div",
    "card",
    h("p", "muted", prose(label)),
    h("p", "figure", tokens == null ? "Not possible" : counted(tokens, "token")),
    h("p", "muted small", prose(note)),
  );

/** @type {(worker: Worker, explained: Explained) => import("../dom.js").Child[]} */
const sent = ({ prompt }, { listing, tokens_listed, tokens_hidden }) => [
  h("h2", "", "What its model is sent"),
  h(
    "div",
    "columns",
    cost("At each step", prompt.tokens, `Estimated. ${listing ? LISTINGS[listing] : "It has no skill to load."}`),
    listing && cost("`catalogContext: true`", tokens_listed, "Every skill is in the prompt."),
    listing &&
      cost(
        "`catalogContext: false`",
        tokens_hidden,
        tokens_hidden == null ? "It cannot discover skills." : "Finding a skill costs a call to `discover`.",
      ),
  ),
  h(
    "section",
    "card stack",
    h("h3", "", "System prompt ", h("span", "muted small", estimate(prompt.system))),
    code(prompt.system),
  ),
  h(
    "section",
    "card stack",
    h("h3", "", "Tools ", badge(String(prompt.tools.length))),
    prompt.tools.map(({ name, description, parameters }) =>
      fold(
        `tool ${name}`,
        [h("code", "", name), " ", h("span", "muted small", estimate(name + description + JSON.stringify(parameters)))],
        code(description),
        code(parameters),
      ),
    ),
  ),
];

/** @type {(both: [Worker, Explained]) => import("../dom.js").Child[]} */
function draw([worker, explained]) {
  const { id, description, flow, origin, hirer, health } = worker;
  const isRemote = origin === "remote";
  return [
    heading(
      id,
      description,
      h("a", { class: "button", href: path`#/discover?as=${id}` }, "Discover as"),
      link("chat", id, "Chat", "button primary"),
    ),
    h(
      "div",
      "row small",
      badge(flow),
      health && badge(health),
      !isRemote && explained.models.map(badge),
      hirer && link("worker", hirer, `hired by ${hirer}`),
      h("span", "muted", explained.path ?? origin),
    ),
    ...(isRemote
      ? [h("p", "muted", "Another program runs this worker, so its prompt and reach are its own.")]
      : [
          h("h2", "", "Reach"),
          h(
            "div",
            "columns",
            reach("Delegates", "workers", worker.delegates, explained),
            reach("Skills", "skills", worker.skills, explained),
            reach("Resources", "resources", worker.resources, explained),
          ),
          ...sent(worker, explained),
        ]),
  ];
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function worker({ id, signal }) {
  return [
    live(signal, () => Promise.all([get(path`workers/${id}`), get(consoleRoute(path`workers/${id}/explain`))]), draw)
      .root,
  ];
}
