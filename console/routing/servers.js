// Servers by tables as a heat map, and what is lost if the ticked servers stop.

import { ask } from "./api.js";
import { badge, count, el, grid, plural } from "./dom.js";
import { address, alarm, catchUpNote, drainControls, few, field, note, Panel, remember, segmentLinks, tableLink } from "./view.js";

/**
 * @typedef {import("./view.js").Segments} Segments
 * @typedef {[assigned: number, missing: number]} Cell
 * @typedef {{name: string, pool: number, notRoutable: string | null, notReady: string | null, assigned: number, missing: number, cells: Cell[]}} Server
 * @typedef {{tables: {name: string}[], matchedTables: number, servers: Server[], matchedServers: number}} HeatMap
 * @typedef {{table: string, fault: string | null, unavailable: Segments, belowMinimum: Segments, notCaughtUp: Segments, withoutRedundancy: Segments}} Loss
 */

/**
 * @typedef {object} Drain
 * @property {boolean} safe
 * @property {string | null} staleCause
 * @property {string[]} servers
 * @property {number} unavailable
 * @property {number} belowMinimum
 * @property {number} notCaughtUp
 * @property {import("./view.js").CatchUp} catchUp
 * @property {number} withoutRedundancy
 * @property {number} alreadyUnavailable
 * @property {Loss[]} tables
 */

const LISTED_LOSSES = 20;
const SHADES = 4;

/**
 * @param {Cell} cell
 * @param {number} busiest
 */
function drawCell([assigned, missing], busiest) {
  const title = `Serves ${count(assigned - missing)} of ${plural(assigned, "segment")}`;
  if (missing > 0) {
    const all = missing === assigned;
    return el("td", { class: `cell ${all ? "bad" : "warn"}`, title }, `${all ? "✕" : "▲"} ${count(missing)}`);
  }
  return assigned === 0
    ? el("td", { class: "cell" })
    : el("td", { class: `cell shade${Math.ceil((SHADES * assigned) / busiest)}`, title }, assigned);
}

/** @param {Server} server */
function drawState({ notRoutable, notReady, assigned, missing }) {
  if (notRoutable !== null) {
    return el("span", { title: `It ${notRoutable}` }, badge("bad", "no queries"));
  }
  if (missing === 0 && notReady !== null) {
    return el("span", { title: `It ${notReady}` }, badge("warn", "catching up"));
  }
  return missing === 0
    ? badge("good", "serving")
    : missing === assigned
      ? badge("bad", "down")
      : badge("warn", "behind");
}

/**
 * @param {HeatMap} map
 * @param {Set<string>} ticked
 */
function drawMap({ tables, matchedTables, servers, matchedServers }, ticked) {
  const busiest = Math.max(...servers.flatMap((server) => server.cells.map(([assigned]) => assigned)));
  const pooled = servers.some((server) => server.pool >= 0);
  const head = el(
    "tr",
    {},
    el("th", { scope: "col" }, "Server"),
    el("th", { scope: "col" }, "State"),
    pooled && el("th", { scope: "col", class: "pool" }, "Pool"),
    tables.map((table) => el("th", { scope: "col", class: "upright", title: table.name }, tableLink(table.name))),
  );
  const rows = servers.map((server) => {
    const box = el("input", { type: "checkbox", value: server.name, checked: ticked.has(server.name) });
    return el(
      "tr",
      {},
      el("th", { scope: "row" }, el("label", { title: server.name }, box, el("span", {}, server.name))),
      el("td", {}, drawState(server)),
      pooled && el("td", { class: "pool" }, server.pool >= 0 && server.pool),
      server.cells.map((cell) => drawCell(cell, busiest)),
    );
  });
  const remarks = [
    "A cell counts the segments that a server serves. With ▲ (some) or ✕ (all), it counts those that it fails to.",
    matchedTables > tables.length && `These are the worst ${tables.length} of ${count(matchedTables)} tables.`,
    matchedServers > rows.length &&
      `These are ${rows.length} of ${count(matchedServers)} servers, troubled ones first.`,
  ];
  const troubled = servers.filter((server) => server.missing > 0 || server.notRoutable !== null);
  return [
    rows.length > 0
      ? el("div", { class: "scroll" }, el("table", { class: "map" }, el("thead", {}, head), el("tbody", {}, rows)))
      : el("p", {}, "No server matches."),
    troubled.length > 0 && el("p", {}, `Not serving all their segments: ${few(troubled.map(({ name }) => name))}.`),
    el("p", { class: "dim small" }, remarks.filter(Boolean).join(" ")),
  ];
}

/** @param {Drain} drain */
function drawVerdict({ safe, staleCause, unavailable, belowMinimum, notCaughtUp, withoutRedundancy }) {
  if (staleCause !== null) {
    return note("bad", el("b", {}, "✕ Cannot tell"), `, because the view is stale: ${staleCause}`);
  }
  if (safe) {
    return withoutRedundancy > 0
      ? note(
          "warn",
          el("b", {}, "▲ Safe"),
          `, but ${plural(withoutRedundancy, "segment")} would have one replica left.`,
        )
      : note("good", el("b", {}, "✓ Safe"), ": no segment would become unavailable or lose its redundancy.");
  }
  const why =
    unavailable > 0
      ? `${plural(unavailable, "segment")} would become unavailable`
      : belowMinimum > 0
        ? `${plural(belowMinimum, "segment")} would have too few replicas`
        : notCaughtUp > 0
          ? `${plural(notCaughtUp, "segment")} would depend on replicas that have not caught up`
          : "a table would have no whole replica group";
  return note("bad", el("b", {}, "✕ Not safe"), `: ${why}.`);
}

/** @param {Drain} drain */
function drawDrain(drain) {
  const minimum = drain.belowMinimum > 0;
  const rows = drain.tables
    .slice(0, LISTED_LOSSES)
    .map((loss) => [
      [
        el("p", {}, tableLink(loss.table)),
        loss.unavailable.count > 0 && el("p", { class: "small" }, segmentLinks(loss.table, loss.unavailable)),
        loss.notCaughtUp.count > 0 &&
          el("p", { class: "small" }, "Not caught up: ", segmentLinks(loss.table, loss.notCaughtUp)),
        loss.fault !== null && el("p", { class: "small" }, loss.fault),
      ],
      alarm(loss.unavailable.count, "bad"),
      minimum ? alarm(loss.belowMinimum.count, "bad") : alarm(loss.withoutRedundancy.count, "warn"),
    ]);
  const remarks = [
    `Stopping ${few(drain.servers)}.`,
    drain.tables.length > rows.length && `${plural(drain.tables.length, "table")} would be affected.`,
    drain.alreadyUnavailable > 0 && `Not counted: ${plural(drain.alreadyUnavailable, "segment")} already unavailable.`,
    "This speaks for the cluster's state, not for each broker.",
  ];
  return [
    drawVerdict(drain),
    rows.length > 0 && grid(["Table", ">Unavailable", minimum ? ">Too few" : ">No spare"], rows),
    catchUpNote(drain.catchUp),
    el("p", { class: "dim small" }, remarks.filter(Boolean).join(" ")),
  ];
}

/**
 * @param {URLSearchParams} params
 * @returns {import("./view.js").View}
 */
export function serversView(params) {
  const ticked = new Set(params.getAll("stop"));
  const servers = field("Search servers or tags", { type: "search", id: "search", value: params.get("server") ?? "" });
  const tables = field("Search tables", { type: "search", value: params.get("table") ?? "" });
  const searches = () => ({ server: servers.input.value.trim(), table: tables.input.value.trim() });
  const options = drainControls(params);
  const clear = el("button", { type: "button" }, "Clear");

  const map = new Panel(async () => drawMap(await ask(address("console/data/map", searches())), ticked));
  const drain = new Panel(
    async () =>
      ticked.size === 0
        ? [el("p", { class: "dim" }, "Tick servers to see what is lost if they stop. Nothing is changed.")]
        : drawDrain(await ask(address("api/v1/drain", { server: [...ticked], ...options.values(), limit: 1 }))),
    { perishable: true },
  );
  const keep = () => remember(address("#/servers", { ...searches(), stop: [...ticked], ...options.values() }));
  const check = () => (keep(), drain.restart());

  const top = el("div", { class: "controls top" }, el("h1", {}, "Servers"), servers.node, tables.node);
  top.addEventListener("input", () => (keep(), map.refresh()));
  options.node.addEventListener("input", check);
  clear.addEventListener("click", () => (ticked.clear(), map.refresh(), check()));
  map.node.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement) {
      ticked[target.checked ? "add" : "delete"](target.value);
      check();
    }
  });
  drain.node.setAttribute("aria-live", "polite");
  const both = el(
    "div",
    { class: "beside" },
    el("section", { class: "card", id: "map", "aria-label": "Segments by server and table" }, map.node),
    el(
      "section",
      { class: "card", id: "drain" },
      el("div", { class: "row" }, el("h2", {}, "Drain check"), clear),
      options.node,
      drain.node,
    ),
  );
  return { title: "Servers", nodes: [top, both], panels: [map, drain] };
}
