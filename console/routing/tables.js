// All tables by health, worst first.

import { ask } from "./api.js";
import { el, grid, tiles } from "./dom.js";
import { pager, position, resetFolds } from "./folds.js";
import { address, alarm, countLink, field, healthBadge, note, Panel, remember, tableLink } from "./view.js";

/**
 * @typedef {object} Tables
 * @property {Record<string, number>} byHealth
 * @property {number} failing
 * @property {string | null} controllerFault
 * @property {number} segments
 * @property {number} unavailable
 * @property {import("./folds.js").Page} tablePage
 * @property {import("./view.js").Summary[]} tables
 */

/** @param {Tables} all */
function totals({ byHealth, failing, segments, unavailable }) {
  const weakened = byHealth["at risk"] + byHealth.degraded;
  return tiles([
    ["Tables", Object.values(byHealth).reduce((sum, each) => sum + each)],
    ["Not whole", failing, failing > 0 && "bad"],
    ["At risk or degraded", weakened, weakened > 0 && "warn"],
    ["Healthy", byHealth.healthy],
    ["Segments", segments],
    ["Unavailable segments", unavailable, unavailable > 0 && "bad"],
  ]);
}

/** @param {import("./view.js").Summary} table */
function row(table) {
  const unavailable = countLink({ table: table.name, list: "problem", of: "unavailable" }, table.unavailable, "bad");
  const gauges = [unavailable, alarm(table.withoutRedundancy, "warn"), `${table.percent}%`];
  return [
    tableLink(table.name),
    healthBadge(table),
    ...(table.hasGauges ? gauges : ["–", "–", "–"]),
    table.segments,
    alarm(table.newSegments, "idle"),
  ];
}

/** @param {Tables} all */
function list({ tables, tablePage }) {
  const headings = ["Table", "Health", ">Unavailable", ">No spare", ">Fewest replicas", ">Segments", ">New"];
  return el(
    "section",
    { class: "card", id: "tables" },
    tables.length > 0 ? grid(headings, tables.map(row)) : el("p", { class: "dim" }, "No table matches."),
    pager("tables", "Worst first: tables", tablePage),
  );
}

/**
 * @param {URLSearchParams} params
 * @returns {import("./view.js").View}
 */
export function tablesView(params) {
  const search = field("Search tables", { type: "search", id: "search", value: params.get("table") ?? "" });
  const panel = new Panel(async () => {
    /** @type {Tables} */
    const all = await ask(
      address("console/data/tables", { table: search.input.value.trim(), tablePage: position("tables") }),
    );
    return [all.controllerFault !== null && note("warn", `Warning: ${all.controllerFault}.`), totals(all), list(all)];
  });
  search.input.addEventListener("input", () => {
    remember(address("#/tables", { table: search.input.value }));
    resetFolds();
    panel.refresh();
  });
  const top = el("div", { class: "controls top" }, el("h1", {}, "Tables"), search.node);
  return { title: "Tables", nodes: [top, panel.node], panels: [panel] };
}
