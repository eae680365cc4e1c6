// Stacked bars over days.

import { h, svg } from "./dom.js";

const [WIDTH, HEIGHT] = [300, 110];

/** @typedef {{label: string, values: number[]}} Series */

/** @type {(series: Series[]) => HTMLElement} */
export const legend = (series) =>
  h(
    "p",
    "row small legend",
    series.map(({ label }, at) => h("span", `hue-${at}`, label)),
  );

/**
 * @param {string} title
 * @param {string[]} days
 * @param {Series[]} series Each has a value for each day.
 * @param {(value: number) => string} format
 * @returns {HTMLElement}
 */
export function chart(title, days, series, format) {
  const totals = days.map((_, day) => series.reduce((sum, { values }) => sum + values[day], 0));
  const [most, total] = [Math.max(...totals), totals.reduce((sum, value) => sum + value, 0)];
  const slot = WIDTH / days.length;
  const bars = days.flatMap((date, day) => {
    let top = HEIGHT;
    return series.map(({ label, values }, at) => {
      if (!values[day]) return null;
      const height = (values[day] / most) * HEIGHT;
      top -= height;
      const bar = { class: `hue-${at}`, x: slot * (day + 0.15), y: top, width: slot * 0.7, height };
      return svg("rect", bar, svg("title", {}, `${date} · ${label}: ${format(values[day])}`));
    });
  });
  const summary = `${title} by day: ${format(total)} in all, and ${format(most)} on the highest day`;
  return h(
    "figure",
    "card chart",
    h("figcaption", "", h("p", "muted", title), h("p", "figure", format(total))),
    h("p", "muted small", `Highest day: ${format(most)}`),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary }, bars),
    h("p", "row spread muted small", h("span", "", days[0]), h("span", "", days.at(-1))),
  );
}
