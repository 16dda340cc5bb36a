// A query's route, and what each pruner and predicate did. The query is never run.

import { ask } from "./api.js";
import { badge, count, el, grid, plural } from "./dom.js";
import { address, field, NAMES, note, Panel, remember, segmentLinks, staleNote, tableLink } from "./view.js";

/** @typedef {import("./view.js").Segments} Segments */

/**
 * @typedef {object} Part
 * @property {string} table
 * @property {{path: string, cause: string}} [stale]
 * @property {string | null} skipped
 * @property {string | null} filter
 * @property {number} segments
 * @property {number} selected
 * @property {{kind: string, text: string, removed: number, unjudged: Segments}[]} pruners
 * @property {{sql: string, kind: string, text: string}[]} predicates
 * @property {{server: string, segments: number, optionalSegments: number}[]} servers
 * @property {Segments} unavailable
 */

const LISTED_SERVERS = 50;

/** @param {Part} part */
function drawPruners({ table, segments, pruners }) {
  let left = segments;
  const rows = pruners.map(({ kind, text, removed, unjudged }) => [
    kind,
    removed,
    (left -= removed),
    [
      el("p", { class: "prose" }, text),
      unjudged.count > 0 && el("p", { class: "small" }, segmentLinks(table, unjudged)),
    ],
  ]);
  return grid(["Pruner", ">Removed", ">Left", "Why"], rows);
}

/** @param {Part} part */
function drawPredicates({ predicates }) {
  const rows = predicates.map(({ sql, kind, text }) => [
    el("code", { class: "prose" }, sql),
    kind === "prunes" ? badge("good", "prunes") : badge("warn", "does not"),
    el("p", { class: "prose" }, text),
  ]);
  return rows.length > 0 && grid(["Predicate", "Effect", "Why"], rows);
}

/** @param {Part} part */
function drawServers({ servers }) {
  const rows = servers
    .slice(0, LISTED_SERVERS)
    .map((share) => [el("span", { class: "names" }, share.server), share.segments, share.optionalSegments]);
  return [
    rows.length > 0 && grid(["Server", ">Segments", ">Optional"], rows),
    servers.length > rows.length && el("p", { class: "dim" }, `And ${count(servers.length - rows.length)} more.`),
  ];
}

/** @param {Part} part */
function drawPart(part) {
  const { table, skipped, unavailable } = part;
  const outcome = `${count(part.selected)} of ${plural(part.segments, "segment")}, on ${plural(part.servers.length, "server")}`;
  return el(
    "section",
    { class: "card" },
    el("h2", {}, tableLink(table), skipped === null ? `: ${outcome}` : ": not routed"),
    staleNote(part.stale),
    unavailable.count > 0 && note("bad", el("b", {}, "✕ Unavailable: "), segmentLinks(table, unavailable)),
    skipped !== null
      ? el("p", { class: "dim" }, skipped)
      : [el("pre", {}, part.filter ?? "No filter"), drawPruners(part), drawPredicates(part), ...drawServers(part)],
  );
}

/**
 * @param {URLSearchParams} params
 * @returns {import("./view.js").View}
 */
export function queryView(params) {
  let asked = { sql: params.get("sql") ?? "", requestId: params.get("requestId") ?? "" };
  const example = "SELECT COUNT(*) FROM orders WHERE memberId = 42";
  const sql = el("textarea", { id: "sql", rows: 3, spellcheck: "false", placeholder: example }, asked.sql);
  const id = field("Request id", { type: "number", min: 0, placeholder: 0, value: asked.requestId });
  const panel = new Panel(async () => {
    if (asked.sql.trim() === "") {
      return [el("p", { class: "dim" }, "The query is routed, and never run.")];
    }
    /** @type {{query: Part[]}} */
    const { query } = await ask(address("api/v1/explain", { requestId: asked.requestId, limit: NAMES }), asked.sql);
    return query.length > 0 ? query.map(drawPart) : [el("p", {}, "The query reads no table.")];
  });
  panel.node.id = "route";
  const form = el(
    "form",
    { class: "controls" },
    el("label", { class: "whole-line" }, "SQL (Ctrl+Enter routes it)", sql),
    id.node,
    el("button", {}, "Route"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    asked = { sql: sql.value, requestId: id.input.value };
    remember(address("#/query", asked));
    panel.restart();
  });
  sql.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      form.requestSubmit();
    }
  });
  return { title: "Query", nodes: [el("h1", {}, "Query"), form, panel.node], panels: [panel] };
}
