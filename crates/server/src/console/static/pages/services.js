// The MCP servers that this machine's settings name.

import { consoleRoute, get, post } from "../api.js";
import { badge, button, empty, failure, fill, h, heading, prose, table, warnings } from "../dom.js";
import { live } from "../view.js";

/**
 * @typedef {{id: string, name: string, transport: string, sources: string[], confidence: number, health: string,
 *   note: ?string}} Service
 */

/** @type {(service: Service) => import("../dom.js").Child[]} */
const row = ({ id, name, transport, sources, confidence, health, note }) => [
  [h("strong", "", name), h("p", "muted small", id)],
  transport,
  sources.join(", "),
  `${confidence}%`,
  [badge(health === "unknown" ? "not checked" : health), h("p", "muted small", prose(note ?? ""))],
];

/** @type {(found: {services: Service[], problems: string[]}) => import("../dom.js").Child[]} */
const draw = ({ services, problems }) => [
  warnings(problems),
  services.length
    ? [
        table(["Service", "Transport", "Sources", "Confidence", "Health"], services.map(row)),
        h(
          "p",
          "muted",
          prose("A service is started or contacted only after `workforce services use ID` and `workforce trust`."),
        ),
      ]
    : empty(
        "No services were found",
        "MCP servers in the settings of ARES, Claude, Cursor or VS Code, or on `PATH`, appear here.",
      ),
];

/** @type {(visit: import("../view.js").Visit) => import("../dom.js").Child[]} */
export function services({ signal }) {
  const [list, fault] = [live(signal, () => get(consoleRoute("services")), draw), h("div")];
  const check = button("Check health", async () => {
    fill(check, "Checking…").disabled = true;
    await post(consoleRoute("services/check")).then(
      () => fill(fault),
      (error) => fill(fault, failure(error)),
    );
    await list.refresh();
    fill(check, "Check health").disabled = false;
  });
  return [
    heading("Services", "MCP servers that this machine knows of. Listing them starts nothing.", check),
    fault,
    list.root,
  ];
}
