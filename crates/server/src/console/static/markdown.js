// Builds an answer from the tokens that the server parses its Markdown into.

import { post } from "./api.js";
import { code, fill, h } from "./dom.js";

/** Deeper elements are flattened, since a browser cannot lay out any depth. */
const DEEPEST = 32;

/** @typedef {{type: string, tag: "p", href: ?string, start: ?number, text: string}} Token */

/**
 * @param {Token[]} tokens
 * @returns {HTMLElement}
 */
function build(tokens) {
  const open = [/** @type {HTMLElement} */ (h("div", "markdown"))];
  for (const { type, tag, href, start, text } of tokens) {
    const inner = open[open.length - 1];
    if (type === "text") inner.append(text);
    else if (type === "close") open.pop();
    else if (open.length > DEEPEST) open.push(inner);
    else
      open.push(inner.appendChild(h(tag, href ? { href, rel: "noopener noreferrer", target: "_blank" } : { start })));
  }
  return open[0];
}

/**
 * A run's output. Text is shown as it is until it has been parsed, and stays so if that fails.
 * @param {unknown} output
 * @returns {HTMLElement}
 */
export function answer(output) {
  if (typeof output !== "string") return code(output);
  const root = h("div", "answer", h("p", "plain", output));
  post("../console/api/markdown", { text: output }).then(
    (tokens) => fill(root, build(tokens)),
    () => {},
  );
  return root;
}
