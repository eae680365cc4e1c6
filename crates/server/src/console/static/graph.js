// Draws one worker's neighbours by team: who may delegate to it on the left, and to whom it may on the right.

import { counted, h, svg } from "./dom.js";

const [WIDTH, COLUMN, LINE, GAP] = [900, 270, 22, 10];
const LONGEST_LABEL = 34;

/** @typedef {{team: ?string, count: number, workers: string[]}} Group */
/** @typedef {{count: number, teams: Group[]}} Side */
/** @typedef {{callers: Side, delegates: Side}} Neighbours */

/** @type {(text: string) => string} */
const shortened = (text) => (text.length > LONGEST_LABEL ? `…${text.slice(1 - LONGEST_LABEL)}` : text);

/** @type {(group: Group) => number} */
const heightOf = ({ count, workers }) => LINE * (workers.length + (count > workers.length ? 2 : 1)) + GAP;

/** @type {(side: Side) => number} */
const heightOfSide = ({ teams }) => teams.reduce((sum, group) => sum + heightOf(group) + GAP, LINE);

/** @type {(from: [number, number], to: [number, number]) => Element} */
function arrow([x1, y1], [x2, y2]) {
  const middle = (x1 + x2) / 2;
  return svg("path", {
    class: "edge",
    d: `M${x1} ${y1} C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`,
    "marker-end": "url(#arrow)",
  });
}

/** @type {(group: Group, x: number, y: number, pick: (id: string) => void) => Element} */
function box(group, x, y, pick) {
  const { team, count, workers } = group;
  /** @type {(text: string, line: number, classes?: string) => Element} */
  const label = (text, line, classes) =>
    svg("text", { x: x + 12, y: y + LINE * (line + 1) - 2, class: classes }, shortened(text));
  /** @type {(id: string, at: number) => Element} */
  const vertex = (id, at) => {
    /** @type {(event: Event) => void} */
    const click = (event) => {
      event.preventDefault();
      pick(id);
    };
    return svg(
      "a",
      { href: `#/team?of=${encodeURIComponent(id)}`, class: "vertex", "data-key": `vertex ${x} ${id}`, click },
      label(id, at + 1),
    );
  };
  return svg(
    "g",
    {},
    svg("rect", { x, y, width: COLUMN, height: heightOf(group), rx: 8 }),
    label(team ?? "Organisation", 0, "team"),
    workers.map(vertex),
    count > workers.length &&
      label(`and ${(count - workers.length).toLocaleString()} more`, workers.length + 1, "rest"),
  );
}

/** @type {(id: string, neighbours: Neighbours, pick: (id: string) => void) => HTMLElement} */
export function graph(id, { callers, delegates }, pick) {
  const height = Math.max(3 * LINE, heightOfSide(callers), heightOfSide(delegates));
  const [centre, half] = [height / 2, 100];
  /** @type {(side: Side, x: number) => Element[]} */
  const column = (side, x) => {
    const parts = [];
    let y = (height - heightOfSide(side) + LINE + GAP) / 2;
    for (const group of side.teams) {
      const middle = y + heightOf(group) / 2;
      const isLeft = side === callers;
      parts.push(box(group, x, y, pick));
      parts.push(
        isLeft
          ? arrow([x + COLUMN, middle], [WIDTH / 2 - half, centre])
          : arrow([WIDTH / 2 + half, centre], [x, middle]),
      );
      y += heightOf(group) + GAP;
    }
    const rest = side.count - side.teams.reduce((sum, { count }) => sum + count, 0);
    if (rest)
      parts.push(svg("text", { x: x + 12, y: y + 4, class: "rest" }, `and ${rest.toLocaleString()} in other teams`));
    return parts;
  };
  const marker = {
    id: "arrow",
    markerUnits: "userSpaceOnUse",
    markerWidth: 10,
    markerHeight: 10,
    refX: 9,
    refY: 4,
    orient: "auto",
  };
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${height}`, role: "group", "aria-label": `The neighbours of ${id}` },
    svg("marker", marker, svg("path", { d: "M0 0 9 4 0 8z" })),
    column(callers, 1),
    column(delegates, WIDTH - COLUMN - 1),
    svg("rect", { class: "centre", x: WIDTH / 2 - half, y: centre - 18, width: 2 * half, height: 36, rx: 18 }),
    svg("text", { class: "centre", x: WIDTH / 2, y: centre + 4 }, id.length > 26 ? `…${id.slice(-25)}` : id),
  );
  const caption = `${counted(callers.count, "worker")} may delegate to ${id}, and it to ${delegates.count.toLocaleString()}. Pick a name to see its neighbours.`;
  return h(
    "figure",
    "card graph",
    h("div", { class: "scroll", tabindex: 0 }, picture),
    h("figcaption", "muted", caption),
  );
}
