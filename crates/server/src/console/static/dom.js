// Builds elements. Strings only ever become text nodes or attribute values, so nothing is read as markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @type {Record<string, string>} */
const TONES = Object.fromEntries(
  Object.entries({
    good: "started active completed registered hired approved",
    warn: "weak skipped missed paused degraded waiting interrupted warning changed truncated",
    bad: "down inactive failed error retired fired denied",
    busy: "running",
  }).flatMap(([tone, words]) => words.split(" ").map((word) => [word, tone])),
);

/**
 * Replaces what `element` holds.
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 * @returns {E}
 */
export function fill(element, ...children) {
  const all = document.createDocumentFragment();
  for (const child of children.flat(2)) if (child) all.append(child);
  element.replaceChildren(all);
  return element;
}

/**
 * A function among the attributes listens for the event of its name.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @returns {E}
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | string} [attributes] Or only its classes.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function h(tag, attributes = {}, ...children) {
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return fill(set(document.createElement(tag), all), ...children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => Element} */
export const svg = (tag, attributes, ...children) =>
  fill(set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);

/** @type {(kind: string, id: string, classes?: string) => HTMLElement} */
export const libraryLink = (kind, id, classes) =>
  h("a", { href: `#/library/${encodeURIComponent(id)}?kind=${kind}`, class: classes, "data-key": `${kind} ${id}` }, id);

/** @type {(word: string) => HTMLElement} */
export const badge = (word) => h("span", `badge ${Object.hasOwn(TONES, word) ? TONES[word] : ""}`, word);

/**
 * How a run stands: its status, the kind of its failure, and whether its answer was cut short.
 * @type {(run: {status?: string, failure?: ?string, truncated?: boolean}) => Leaf[]}
 */
export const statusBadges = ({ status = "", failure, truncated }) => [
  badge(status),
  failure && h("span", { class: "badge bad", title: "The kind of failure" }, failure),
  truncated && badge("truncated"),
];

/** @type {(page: string, id: string, label?: string, classes?: string) => HTMLElement} */
export const link = (page, id, label = id, classes) =>
  h("a", { href: `#/${page}/${encodeURIComponent(id)}`, class: classes, "data-key": `${page}/${id}` }, label);

/** @type {(label: string, click: (event: Event) => unknown, classes?: string, key?: string) => HTMLButtonElement} */
export const button = (label, click, classes, key = label) =>
  h("button", { type: "button", click, class: classes, "data-key": key }, label);

/**
 * Text in which `backticks` mark code.
 * @type {(text: string) => Leaf[]}
 */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", "", part) : part));

/** @type {(title: string, about: Child, ...actions: Child[]) => HTMLElement} */
export const heading = (title, about, ...actions) =>
  h("header", "top", h("div", "", h("h1", "", title), h("p", "muted", about)), h("div", "row", ...actions));

/** @type {(title: string, help: string) => HTMLElement} */
export const empty = (title, help) => h("div", "empty", h("strong", "", title), h("p", "muted", prose(help)));

/** @type {(fault: unknown) => HTMLElement} */
export const failure = (fault) =>
  h("p", { class: "notice bad", role: "alert" }, prose(fault instanceof Error ? fault.message : String(fault)));

/** @type {(texts: string[]) => HTMLElement[]} */
export const warnings = (texts) => texts.map((text) => h("p", "notice warn", prose(text)));

/**
 * A disclosure, which stays open across redraws by its `key`.
 * @type {(key: string, summary: Child, ...children: Child[]) => HTMLDetailsElement}
 */
export const fold = (key, summary, ...children) =>
  h("details", { "data-key": key }, h("summary", { "data-key": `of ${key}` }, summary), ...children);

/** @type {(value: unknown) => HTMLElement} */
export const code = (value) =>
  h("pre", { tabindex: 0 }, typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** @type {(columns: string[], rows: Child[][]) => HTMLElement} */
export const table = (columns, rows) =>
  h(
    "div",
    { class: "card scroll", tabindex: 0 },
    h(
      "table",
      "",
      h(
        "thead",
        "",
        h(
          "tr",
          "",
          columns.map((column) => h("th", { scope: "col" }, column)),
        ),
      ),
      h(
        "tbody",
        "",
        rows.map((row) =>
          h(
            "tr",
            "",
            row.map((cell) => h("td", "", cell)),
          ),
        ),
      ),
    ),
  );

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(millis: number) => string} */
export function duration(millis) {
  if (millis < 1000) return `${millis} ms`;
  if (millis < 120_000) return `${(millis / 1000).toFixed(1)} s`;
  return millis < 7_200_000 ? `${Math.round(millis / 60_000)} min` : `${(millis / 3_600_000).toFixed(1)} h`;
}

/** A small cost keeps three digits, so that it never shows as zero. @type {(cost: number) => string} */
export const amount = (cost) =>
  cost.toLocaleString([], cost < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 });

/** @type {(at: string) => HTMLElement} */
export const time = (at) =>
  h(
    "time",
    { datetime: at, class: "muted" },
    new Date(at).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" }),
  );

/** @type {(usage: {cost: ?number, unpriced_calls: number}) => string | false} */
const price = ({ cost, unpriced_calls }) => {
  if (cost === null) return "cost unknown";
  return cost > 0 && `cost ${unpriced_calls > 0 ? "at least " : ""}${amount(cost)}`;
};

/** @typedef {{input_tokens: number, output_tokens: number, cost: ?number, unpriced_calls: number}} Usage */

/** @type {(usage: Usage, millis: number) => string} */
export const spent = (usage, millis) =>
  [duration(millis), counted(usage.input_tokens + usage.output_tokens, "token"), price(usage)]
    .filter(Boolean)
    .join(" · ");

/**
 * What a run has used. One that is running has also worked since its last step.
 * @type {(run: {status: string, usage: Usage, millis: number, updated_at: string}) => string}
 */
export const spentBy = ({ status, usage, millis, updated_at }) =>
  spent(usage, millis + (status === "running" ? Math.max(0, Date.now() - Date.parse(updated_at)) : 0));

/**
 * `text`, with each character that is invisible, or that reorders its neighbours, shown as its code.
 * @type {(text: string) => Leaf[]}
 */
export const visible = (text) =>
  text
    .split(/((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}])/u)
    .map((part, at) =>
      at % 2 ? h("mark", "", `U+${part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`) : part,
    );
