// The MCP servers that this machine's settings name.

import { get, post } from "../api.js";
import { badge, button, empty, failure, fill, h, heading, prose, table, time, warnings } from "../dom.js";
import { live, poll } from "../view.js";

/**
 * @typedef {{id: string, name: string, transport: string, sources: string[], confidence: number, health: string,
 *   note: ?string, checked_at: ?string}} Service
 * @typedef {{name: string, service: ?string, tools: ?number, failure: ?string, checked_at: ?string}} InUse
 */

/** @type {(service: Service) => import("../dom.js").Child[]} */
const row = ({ id, name, transport, sources, confidence, health, note, checked_at }) => [
  [h("strong", "", name), h("p", "muted small", id)],
  transport,
  sources.join(", "),
  `${confidence}%`,
  [
    badge(health === "unknown" ? "not checked" : health),
    " ",
    checked_at && time(checked_at),
    h("p", "muted small", prose(note ?? "")),
  ],
];

/** @type {(server: InUse) => import("../dom.js").Child[]} */
const rowInUse = ({ name, service, tools, failure, checked_at }) => [
  [h("strong", "", name), " ", badge("in use"), h("p", "muted small", service)],
  [badge(failure ? "down" : tools == null ? "not started" : "active"), h("p", "muted small", prose(failure ?? ""))],
  tools == null ? "" : String(tools),
  checked_at ? time(checked_at) : "Never",
];

/** @type {(found: {in_use: InUse[], services: Service[], problems: string[]}) => import("../dom.js").Child[]} */
const draw = ({ in_use, services, problems }) => [
  warnings(problems),
  in_use.length > 0 && [
    h("h2", "", "Named by the settings"),
    table(["Server", "Health", "Tools", "Checked"], in_use.map(rowInUse)),
  ],
  h("h2", "", "Found on this machine"),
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
  const [list, fault] = [live(signal, () => get("services"), draw), h("div")];
  const check = button("Check health", async () => {
    fill(check, "Checking…").disabled = true;
    await post("services/check").then(
      () => fill(fault),
      (error) => fill(fault, failure(error)),
    );
    await list.refresh();
    fill(check, "Check health").disabled = false;
  });
  poll(signal, list.refresh);
  return [
    heading("Services", "MCP servers that this machine knows of. Listing them starts nothing.", check),
    fault,
    list.root,
  ];
}
