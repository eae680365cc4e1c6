// Draws who may delegate to whom: the workers on a ring, with each team's side by side.

import { counted, fill, h, set } from "./dom.js";

const LONGEST_LABEL = 26;
/** With more edges than this, only those of the worker in focus are drawn. */
const MOST_EDGES_AT_REST = 200;
/** About how wide a letter of a label is. */
const LETTER = 6.5;

/** @typedef {{id: string, delegates: string[], delegate_count: number}} Vertex */
/** @typedef {{x: number, y: number, angle: number}} Point */

/** @type {(tag: string, attributes: import("./dom.js").Attributes, ...children: import("./dom.js").Child[]) => Element} */
const svg = (tag, attributes, ...children) =>
  fill(set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);

/**
 * A curve that bends to one side, so that the two directions of a pair stay apart.
 * @param {Point} from
 * @param {Point} to
 * @param {string} kind
 * @returns {Element}
 */
function edge(from, to, kind) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bend = { x: (from.x + to.x) * 0.42 - dy * 0.05, y: (from.y + to.y) * 0.42 + dx * 0.05 };
  const short = 13 / Math.hypot(to.x - bend.x, to.y - bend.y);
  const end = { x: to.x + (bend.x - to.x) * short, y: to.y + (bend.y - to.y) * short };
  const d = `M${from.x} ${from.y} Q${bend.x} ${bend.y} ${end.x} ${end.y}`;
  return svg("path", { d, class: `edge ${kind}`, "marker-end": `url(#arrow-${kind})` });
}

/**
 * @param {string} id
 * @param {Point} point
 * @param {boolean} isCrowded Labels then run outwards like spokes, so that they do not overlap.
 * @returns {Element}
 */
function label(id, { angle }, isCrowded) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const text = id.length > LONGEST_LABEL ? `…${id.slice(1 - LONGEST_LABEL)}` : id;
  const anchor = cos < 0 ? "end" : "start";
  if (isCrowded) {
    const transform = `rotate(${(angle * 180) / Math.PI + (cos < 0 ? 180 : 0)})`;
    return svg("text", { transform, x: cos < 0 ? -14 : 14, "text-anchor": anchor }, text);
  }
  return svg("text", { x: cos * 18, y: sin * 20, "text-anchor": Math.abs(cos) < 0.1 ? "middle" : anchor }, text);
}

/**
 * @param {Vertex[][]} groups
 * @returns {HTMLElement}
 */
export function graph(groups) {
  const workers = groups.flat();
  const isCrowded = workers.length > 14;
  const isNarrow = matchMedia("(max-width: 760px)").matches;
  const room = 24 + LETTER * Math.min(LONGEST_LABEL, Math.max(...workers.map(({ id }) => id.length)));
  const [across, down, margin] = isCrowded ? [200, 200, room] : [isNarrow ? 90 : 270, 115, 40];
  const half = isNarrow ? across + room : 480;
  const places = new Map(
    workers.map(({ id }, at) => {
      const angle = (2 * Math.PI * at) / workers.length - Math.PI / 2;
      return [id, { x: across * Math.cos(angle), y: down * Math.sin(angle), angle }];
    }),
  );
  /** @type {(id: string) => Point} */
  const place = (id) => /** @type {Point} */ (places.get(id));
  const pairs = workers.flatMap(({ id, delegates }) => delegates.map((to) => [id, to]));
  const [edges, caption] = [svg("g", {}), h("figcaption", "muted")];

  /** @type {(worker?: Vertex) => void} */
  const focus = (worker) => {
    const atRest = pairs.length <= MOST_EDGES_AT_REST ? pairs : [];
    const shown = worker ? pairs.filter((pair) => pair.includes(worker.id)) : atRest;
    fill(
      edges,
      shown.map(([from, to]) => edge(place(from), place(to), from === worker?.id ? "out" : "in")),
    );
    fill(
      caption,
      worker
        ? `${worker.id} may delegate to ${counted(worker.delegate_count, "worker")}, ${worker.delegates.length} of them here.`
        : "Who may delegate to whom. Point at a worker, or tab to it, to see its own arrows.",
    );
  };
  const vertices = groups.flatMap((group, number) =>
    group.map((worker) => {
      const [point, enter, leave] = [place(worker.id), () => focus(worker), () => focus()];
      return svg(
        "a",
        {
          href: `#/worker/${encodeURIComponent(worker.id)}`,
          class: `vertex hue-${number % 6}`,
          "aria-label": worker.id,
          "data-key": `vertex ${worker.id}`,
          mouseenter: enter,
          focus: enter,
          mouseleave: leave,
          blur: leave,
        },
        svg(
          "g",
          { transform: `translate(${point.x} ${point.y})` },
          svg("circle", { r: 9 }),
          label(worker.id, point, isCrowded),
        ),
      );
    }),
  );
  const arrows = ["in", "out"].map((kind) =>
    svg(
      "marker",
      {
        id: `arrow-${kind}`,
        class: kind,
        markerUnits: "userSpaceOnUse",
        markerWidth: 8,
        markerHeight: 8,
        refX: 6,
        refY: 3,
        orient: "auto",
      },
      svg("path", { d: "M0 0 7 3 0 6z" }),
    ),
  );
  focus();
  const viewBox = `${-half} ${-down - margin} ${2 * half} ${2 * (down + margin)}`;
  const picture = svg("svg", { viewBox, role: "group", "aria-label": "Delegation graph" }, arrows, edges, vertices);
  return h("figure", "card graph", picture, caption);
}
