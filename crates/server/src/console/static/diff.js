// A line diff of two definitions.

import { counted, h, visible } from "./dom.js";

const CONTEXT_LINES = 3;
/** Past this many pairs of lines, the changed part is shown as removed and added whole. */
const MOST_PAIRS = 4_000_000;

/** @typedef {[sign: " " | "-" | "+", text: string]} Line */

/**
 * A definition as a file would have it: its keys, and then its instructions.
 * @param {?Record<string, unknown>} definition
 * @returns {string[]}
 */
function lines(definition) {
  if (!definition) return [];
  const { instructions = "", ...keys } = definition;
  const head = Object.keys(keys)
    .sort()
    .map((key) => `${key}: ${JSON.stringify(keys[key])}`);
  return [...head, "---", ...String(instructions).split("\n")];
}

/**
 * By the longest common subsequence.
 * @param {string[]} old
 * @param {string[]} now
 * @returns {Line[]}
 */
function compare(old, now) {
  const width = now.length + 1;
  const common = new Uint16Array(old.length * now.length > MOST_PAIRS ? 0 : (old.length + 1) * width);
  for (let i = old.length - 1; i >= 0 && common.length; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] = old[i] === now[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  /** @type {Line[]} */
  const result = [];
  for (let i = 0, j = 0; i < old.length || j < now.length; ) {
    const isRemoved = j === now.length || !(common[i * width + j + 1] > common[(i + 1) * width + j]);
    if (old[i] === now[j]) {
      result.push([" ", old[i++]]);
      j++;
    } else if (i < old.length && isRemoved) result.push(["-", old[i++]]);
    else result.push(["+", now[j++]]);
  }
  return result;
}

/**
 * @param {?Record<string, unknown>} before
 * @param {?Record<string, unknown>} after
 * @returns {HTMLElement}
 */
export function diff(before, after) {
  const all = compare(lines(before), lines(after));
  if (all.every(([sign]) => sign === " "))
    return h("p", "muted", "The definition is the same. Only its origin changed.");
  return shown(all);
}

/** @type {(before: string, after: string) => HTMLElement} */
export const textDiff = (before, after) =>
  before === after
    ? h("p", "muted", "The text stays as it is.")
    : shown(compare(before ? before.split("\n") : [], after.split("\n")));

/**
 * @param {Line[]} all
 * @returns {HTMLElement}
 */
function shown(all) {
  const root = h("pre", { class: "diff", tabindex: 0 });
  let skipped = 0;
  for (const [at, [sign, text]] of all.entries()) {
    const isNear = all.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).some(([sign]) => sign !== " ");
    if (!isNear) skipped++;
    if (skipped && (isNear || at === all.length - 1))
      root.append(h("span", "muted", `  … ${counted(skipped, "line")}`));
    if (!isNear) continue;
    skipped = 0;
    root.append(h(sign === "+" ? "ins" : sign === "-" ? "del" : "span", "", visible(`${sign} ${text}`)));
  }
  return root;
}
