// The frame: which page is shown, the token, the theme, and the server's event stream.

import { get, hasToken, news, opens, setToken, stream } from "./api.js";
import { empty, failure, fill, h, prose } from "./dom.js";
import { chat } from "./pages/chat.js";
import { discover } from "./pages/discover.js";
import { inbox, MOST_WAITING, waitingRuns } from "./pages/inbox.js";
import { insights } from "./pages/insights.js";
import { inventory } from "./pages/inventory.js";
import { library } from "./pages/library.js";
import { problems } from "./pages/problems.js";
import { runs } from "./pages/runs.js";
import { services } from "./pages/services.js";
import { team } from "./pages/team.js";
import { triggers } from "./pages/triggers.js";
import { worker } from "./pages/worker.js";
import { forgetPreviews, notePreview } from "./previews.js";
import { coalesced, poll } from "./view.js";

const RECONNECT_MILLIS = 1500;
const THEME_KEY = "workforce-theme";
const PAGES = new Map(
  Object.entries({
    inbox,
    team,
    worker,
    library,
    discover,
    chat,
    runs,
    triggers,
    insights,
    problems,
    inventory,
    services,
  }),
);

/** @type {(id: string) => HTMLElement} */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const main = part("main");
let visit = new AbortController();
let connection = new AbortController();
let isLocked = false;
/** An approver has the Inbox, and no other page and no stream. */
let hasInboxAlone = false;
let pageTitle = "Workforce";

/** @type {(text: string) => string} */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @returns {void} */
function showTitle() {
  const count = part("inbox-count");
  document.title = count.hidden ? pageTitle : `(${count.textContent}) ${pageTitle}`;
}

const countWaiting = coalesced(async () => {
  const runs = isLocked ? [] : await waitingRuns().catch(() => []);
  const count = runs.reduce((sum, { approvals, questions }) => sum + approvals.length + questions.length, 0);
  fill(part("inbox-count"), `${count}${runs.length < MOST_WAITING ? "" : "+"}`).hidden = !count;
  showTitle();
});

/** @returns {void} */
function showPage() {
  if (isLocked) return;
  visit.abort();
  visit = new AbortController();
  const [route, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, id = ""] = (hasInboxAlone ? "inbox" : route || "team").split("/").map(decoded);
  const page = PAGES.get(name)?.({ id, query: new URLSearchParams(query), signal: visit.signal });
  fill(main, ...(page ?? [empty("There is no such page", "Pick one from the menu.")]));
  pageTitle = `${id || name.charAt(0).toUpperCase() + name.slice(1)} · Workforce`;
  showTitle();
  const section = `#/${name === "worker" ? "team" : name}`;
  for (const item of document.querySelectorAll("nav a")) {
    item.setAttribute("aria-current", item.getAttribute("href") === section ? "page" : "false");
  }
  scrollTo(0, 0);
  (main.querySelector("textarea") ?? main).focus({ preventScroll: true });
}

/** @type {(text: string, tone: string) => void} */
function showConnection(text, tone) {
  fill(part("connection"), text).className = tone;
}

const countProblems = coalesced(async () => {
  const found = isLocked || hasInboxAlone ? null : await get("problems/page?code=none").catch(() => null);
  if (found) showProblemCount(found);
});

/** @type {(found: {errors: number, warnings: number}) => void} */
function showProblemCount({ errors, warnings }) {
  const count = fill(part("problem-count"), String(errors + warnings));
  count.hidden = !(errors + warnings);
  count.className = `badge ${errors ? "bad" : "warn"}`;
}

/** @type {(name: string, detail: any) => void} */
function heard(name, detail) {
  showConnection("Live", "good");
  const isOfRun = name === "run" || name === "preview";
  if (isOfRun) notePreview(detail);
  news.dispatchEvent(new CustomEvent(isOfRun ? name : "change", { detail }));
}

/**
 * The one stream of this window. It is open while the tab is in view: a browser has only six connections for all the tabs of one address.
 * @returns {Promise<void>}
 */
async function listen() {
  connection.abort();
  const { signal } = (connection = new AbortController());
  while (!signal.aborted && !isLocked && !hasInboxAlone && !document.hidden) {
    forgetPreviews();
    await stream("events?previews=true", signal, heard).catch(() => {});
    if (!signal.aborted) showConnection("Offline, reconnecting", "warn");
    await new Promise((resume) => setTimeout(resume, RECONNECT_MILLIS));
  }
}

/** @param {Event} event Its `detail` says why. */
function askForToken(event) {
  if (isLocked) return;
  isLocked = true;
  visit.abort();
  connection.abort();
  showConnection("Locked", "warn");
  const input = h("input", { type: "password", "aria-label": "Token", required: true, pattern: "[ -~]+" });
  /** @type {(event: Event) => void} */
  const submit = (event) => {
    event.preventDefault();
    signIn(input.value.trim());
  };
  fill(
    main,
    h(
      "form",
      { class: "card stack lock", submit },
      h("h1", "", "This server needs a token"),
      h("p", "muted", prose("Enter what `workforce token` prints. It is kept in this tab only.")),
      hasToken() && failure(/** @type {CustomEvent} */ (event).detail),
      input,
      h("button", "primary", "Unlock"),
    ),
  );
  input.focus();
}

/** @returns {Promise<void>} */
async function start() {
  // One request first, so that a missing token is refused once.
  hasInboxAlone = hasToken() && !(await opens("status")) && (await opens("runs?limit=1"));
  if (hasInboxAlone) showConnection("Signed in", "good");
  else await get("status").catch(() => {});
  document.body.classList.toggle("inbox-alone", hasInboxAlone);
  showPage();
  countWaiting();
  listen();
}

/** @param {string} token */
function signIn(token) {
  setToken(token);
  isLocked = false;
  start();
}

/**
 * Signs in with the link that `workforce dev` prints, and takes the token out of the address.
 * @returns {boolean} Whether the address was such a link.
 */
function followSignInLink() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return false;
  history.replaceState(null, "", "#/");
  signIn(decoded(token));
  return true;
}

/** @returns {void} */
function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(THEME_KEY, dataset.theme);
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const field = /** @type {HTMLElement | null} */ (main.querySelector("input[type=search], textarea"));
  if (event.key !== "/" || !field || document.activeElement?.matches("input, textarea")) return;
  event.preventDefault();
  field.focus();
}

document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
part("theme").addEventListener("click", switchTheme);
part("lock").addEventListener("click", () => {
  setToken("");
  news.dispatchEvent(new CustomEvent("locked"));
});
news.addEventListener("locked", askForToken);
news.addEventListener(
  "run",
  (event) => /^(approval|question|ended)/.test(/** @type {CustomEvent} */ (event).detail.type) && countWaiting(),
);
poll(new AbortController().signal, countWaiting);
news.addEventListener("change", countProblems);
news.addEventListener("problems", (event) => showProblemCount(/** @type {CustomEvent} */ (event).detail));
document.addEventListener("visibilitychange", listen);
addEventListener("hashchange", () => followSignInLink() || showPage());
addEventListener("keydown", focusSearch);
if (!followSignInLink()) start();
