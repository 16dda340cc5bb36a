// Servers by tables as a heat map, and what is lost if the ticked servers stop.

import { ask } from "./api.js";
import { badge, count, el, grid, plural } from "./dom.js";
import { few, paged, pager, position, resetFolds } from "./folds.js";
import {
  address,
  catchUpNote,
  countLink,
  drainControls,
  field,
  note,
  Panel,
  remember,
  segmentLine,
  tableLink,
} from "./view.js";

/**
 * @typedef {import("./view.js").Segments} Segments
 * @typedef {import("./folds.js").Page} Page
 * @typedef {[assigned: number, missing: number]} Cell
 * @typedef {{name: string, pool: number, notRoutable: string | null, notReady: string | null, assigned: number, missing: number, cells: Cell[]}} Server
 * @typedef {{tables: {name: string}[], tablePage: Page, servers: Server[], serverPage: Page}} HeatMap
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
const LISTED_TROUBLES = 10;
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
    return badge("bad", "no queries");
  }
  if (missing === 0 && notReady !== null) {
    return badge("warn", "catching up");
  }
  return missing === 0
    ? badge("good", "serving")
    : missing === assigned
      ? badge("bad", "down")
      : badge("warn", "behind");
}

/**
 * Why each server is not simply serving.
 * @param {Server[]} servers
 */
function drawTroubles(servers) {
  const troubles = servers.flatMap(({ name, notRoutable, notReady, assigned, missing }) => {
    const lack = missing > 0 && `fails to serve ${count(missing)} of its ${plural(assigned, "segment")}`;
    const reasons = [notRoutable ?? notReady, lack].filter(Boolean);
    return reasons.length > 0 ? [el("p", {}, el("b", {}, name), ` ${reasons.join(", and ")}.`)] : [];
  });
  const [shown, pages] = paged("troubles", "Troubled servers", troubles, LISTED_TROUBLES);
  return shown.length > 0 && el("div", { id: "troubles" }, shown, pages);
}

/**
 * @param {HeatMap} map
 * @param {Set<string>} ticked
 */
function drawMap({ tables, tablePage, servers, serverPage }, ticked) {
  const busiest = Math.max(...servers.flatMap((server) => server.cells.map(([assigned]) => assigned)));
  const pooled = servers.some((server) => server.pool >= 0);
  const head = el(
    "tr",
    {},
    el("th", { scope: "col" }, "Server"),
    el("th", { scope: "col" }, "State"),
    pooled && el("th", { scope: "col", class: "pool" }, "Pool"),
    tables.map((table) => el("th", { scope: "col", class: "upright" }, tableLink(table.name))),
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
  const key =
    "A cell counts the segments that a server serves. With ▲ (some) or ✕ (all), it counts those that it fails to.";
  return [
    rows.length > 0
      ? el("div", { class: "scroll" }, el("table", { class: "map" }, el("thead", {}, head), el("tbody", {}, rows)))
      : el("p", {}, "No server matches."),
    pager("servers", "Troubled first: servers", serverPage),
    pager("tables", "Worst first: tables", tablePage),
    drawTroubles(servers),
    el("p", { class: "dim small" }, key),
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

/**
 * @param {Loss} loss
 * @param {boolean} showsMinimum
 * @param {import("./view.js").Parameters} asked
 */
function drawLoss(loss, showsMinimum, asked) {
  const lists = (/** @type {string} */ list) => ({ table: loss.table, list, ...asked });
  return [
    [
      el("p", {}, tableLink(loss.table)),
      segmentLine("Unavailable", lists("unavailable"), loss.unavailable),
      segmentLine("Not caught up", lists("notCaughtUp"), loss.notCaughtUp),
      loss.fault !== null && el("p", { class: "small" }, loss.fault),
    ],
    countLink(lists("unavailable"), loss.unavailable.count, "bad"),
    showsMinimum
      ? countLink(lists("belowMinimum"), loss.belowMinimum.count, "bad")
      : countLink(lists("withoutRedundancy"), loss.withoutRedundancy.count, "warn"),
  ];
}

/** @param {import("./view.js").Parameters} asked */
async function drawDrain(asked) {
  /** @type {Drain} */
  const drain = await ask(address("api/v1/drain", { ...asked, limit: 1 }));
  const minimum = drain.belowMinimum > 0;
  const [losses, pages] = paged("losses", "Tables", drain.tables, LISTED_LOSSES);
  const rows = losses.map((loss) => drawLoss(loss, minimum, asked));
  return [
    drawVerdict(drain),
    rows.length > 0 && grid(["Table", ">Unavailable", minimum ? ">Too few" : ">No spare"], rows),
    pages,
    catchUpNote(drain.catchUp),
    el(
      "p",
      { class: "dim small" },
      ["Stopping ", few("stopping", drain.servers), ". "],
      drain.alreadyUnavailable > 0 &&
        `Not counted: ${plural(drain.alreadyUnavailable, "segment")} already unavailable. `,
      "This speaks for the cluster's state, not for each broker.",
    ),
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

  const map = new Panel(async () => {
    const pages = { serverPage: position("servers"), tablePage: position("tables") };
    return drawMap(await ask(address("console/data/map", { ...searches(), ...pages })), ticked);
  });
  const drain = new Panel(
    async () =>
      ticked.size === 0
        ? [el("p", { class: "dim" }, "Tick servers to see what is lost if they stop. Nothing is changed.")]
        : drawDrain({ server: [...ticked], ...options.checked() }),
    { perishable: true },
  );
  const keep = () => remember(address("#/servers", { ...searches(), stop: [...ticked], ...options.values() }));
  const check = () => (keep(), drain.restart());

  const top = el("div", { class: "controls top" }, el("h1", {}, "Servers"), servers.node, tables.node);
  top.addEventListener("input", () => (keep(), resetFolds(), map.refresh()));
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
