// One worker: its reach, what is out of it and why, and what its model is sent.

import { get, path, post } from "../api.js";
import { badge, code, counted, fill, fold, h, heading, libraryLink, link, prose, warnings } from "../dom.js";
import { drafted, live, remember, searchField } from "../view.js";
import { changes } from "./inventory.js";

const BYTES_IN_A_TOKEN = 4;

/**
 * @typedef {{id: string, description: string, flow: string, origin: string, hirer: ?string, health: ?string}} Worker
 * @typedef {{system: string, tokens: number, tools: {name: string, description: string, parameters: unknown}[]}} Prompt
 * @typedef {{count: number, ids: string[]}} Ids
 * @typedef {Ids & {domain: string, rule: string, reason: string}} Excluded
 * @typedef {{worker: Worker, problems: string[], included: Record<string, Ids>, path: ?string, models: string[],
 *   active_skills: string[], excluded: Excluded[], listing: ?string, tokens_listed: number, tokens_hidden: ?number}} Explained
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
    ids.map((id) =>
      domain === "workers" ? link("worker", id, id, "chip") : libraryLink(domain.slice(0, -1), id, "chip"),
    ),
    count > ids.length && h("span", "muted", `and ${(count - ids.length).toLocaleString()} more; search to find one`),
  );

/** @type {(title: string, domain: string, explained: Explained) => HTMLElement} */
function reach(title, domain, { included, excluded, active_skills }) {
  const { count, ids } = included[domain];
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
    h("h3", "", title, " ", badge(count.toLocaleString())),
    count ? chips(domain, ids, count) : h("p", "muted", "None in reach."),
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

/** @type {(prompt: Prompt, explained: Explained) => import("../dom.js").Child[]} */
const sent = (prompt, { listing, tokens_listed, tokens_hidden }) => [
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

/** @type {(explained: Explained) => import("../dom.js").Child[]} */
function summary({ worker: { id, description, flow, origin, hirer, health }, models, path: file, problems }) {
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
      !isRemote && models.map(badge),
      hirer && link("worker", hirer, `hired by ${hirer}`),
      h("span", "muted", file ?? origin),
    ),
    warnings(problems),
    isRemote && h("p", "muted", "Another program runs this worker, so its prompt and reach are its own."),
  ];
}

/** @type {(id: string, signal: AbortSignal) => import("../dom.js").Child[]} */
function preview(id, signal) {
  const label = "A request, to see the message that it becomes";
  const request = drafted(`preview ${id}`, h("input", { placeholder: label, "aria-label": label }));
  const load = async () => request.value && (await post(path`workers/${id}/preview`, { task: request.value })).message;
  const message = live(signal, load, (text) => [text && code(text)]);
  request.addEventListener("input", message.refresh);
  return [h("h2", "", "The message that a request becomes"), request, message.root];
}

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function worker({ id, query, signal }) {
  const explain = (text = "") => get(path`workers/${id}/explain?query=${text}`);
  const search = searchField("Search its reach", query.get("q"), () => {
    remember({ q: search.value });
    domains.refresh();
  });
  const own = h("div", { class: "stack", hidden: true });
  const head = live(signal, explain, (explained) => {
    own.hidden = explained.worker.origin === "remote";
    return summary(explained);
  });
  const domains = live(
    signal,
    () => explain(search.value),
    (it) => [
      h(
        "div",
        "columns",
        reach("Delegates", "workers", it),
        reach("Skills", "skills", it),
        reach("Resources", "resources", it),
      ),
    ],
  );
  const loadPrompt = () => Promise.all([post(path`workers/${id}/preview`), explain()]);
  const prompt = live(signal, loadPrompt, (both) => sent(...both));
  const history = live(
    signal,
    () => get(path`changes?worker=${id}`),
    (events) => [changes(events)],
  );
  const parts = [h("div", "top", h("h2", "", "Reach"), search), domains.root, ...preview(id, signal), prompt.root];
  return [head.root, fill(own, ...parts, h("h2", "", "History"), history.root)];
}
