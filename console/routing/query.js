// A query's route, and what each pruner and predicate did. The query is never run.

import { ask } from "./api.js";
import { badge, count, el, grid, plural, tiles } from "./dom.js";
import { paged } from "./folds.js";
import { drawSegment } from "./segment.js";
import { snippet } from "./snippet.js";
import {
  address,
  countLink,
  field,
  note,
  numberField,
  Panel,
  remember,
  segmentLine,
  segmentLinks,
  staleNote,
  tableLink,
} from "./view.js";

/**
 * @typedef {import("./view.js").Segments} Segments
 * @typedef {{reached: Segments, pruned: Segments}} Preview
 * @typedef {(list: string, of?: string) => import("./view.js").List} Lists those of one part
 */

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
 * @property {{text: string, instead: string | null, leftOut: Segments, cut: Segments} | null} loss
 * @property {string | null} segmentText
 */

const LISTED_SERVERS = 50;

/**
 * @param {Part} part
 * @param {Lists} lists
 */
function drawPruners({ segments, pruners }, lists) {
  let left = segments;
  const rows = pruners.map(({ kind, text, removed, unjudged }) => [
    kind,
    countLink(lists("pruned", kind), removed),
    countLink(lists("left", kind), (left -= removed)),
    [el("p", { class: "prose" }, text), segmentLine("Kept unjudged", lists("unjudged", kind), unjudged)],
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

/**
 * @param {Part} part
 * @param {Lists} lists
 */
function drawServers({ servers }, lists) {
  const [shown, pages] = paged(address("servers", { ...lists(""), sql: null }), "Servers", servers, LISTED_SERVERS);
  const rows = shown.map(({ server, segments, optionalSegments }) => [
    el("span", { class: "names" }, server),
    countLink(lists("required", server), segments),
    countLink(lists("optional", server), optionalSegments),
  ]);
  return [rows.length > 0 && grid(["Server", ">Segments", ">Optional"], rows), pages];
}

/**
 * @param {Part} part
 * @param {Lists} lists
 */
function drawLoss({ loss }, lists) {
  return (
    loss !== null &&
    el(
      "div",
      { class: "note bad", id: "loss" },
      el("p", {}, el("b", {}, "✕ This query loses rows. "), loss.text),
      segmentLine("Left out", lists("leftOut"), loss.leftOut),
      segmentLine("Read with an altered filter", lists("cut"), loss.cut),
      loss.instead !== null && snippet("Write instead", `WHERE ${loss.instead}`),
    )
  );
}

/**
 * Every segment is reached, pruned, unavailable, or new and not yet loaded.
 * @param {Part} part
 * @param {Preview} preview
 * @param {Lists} lists
 */
function drawOutcome({ segments, selected, unavailable }, { reached, pruned }, lists) {
  const loading = selected - reached.count - unavailable.count;
  return [
    unavailable.count > 0 &&
      note(
        "bad",
        el("b", {}, "✕ Unavailable, so their rows are missing: "),
        segmentLinks(lists("missed"), unavailable),
      ),
    tiles([
      ["Reached", countLink(lists("reached"), reached.count)],
      ["Pruned", countLink(lists("pruned"), pruned.count)],
      ["Unavailable", countLink(lists("missed"), unavailable.count, "bad"), unavailable.count > 0 && "bad"],
      ["In the table", countLink(lists("all"), segments)],
    ]),
    segmentLine("Reached", lists("reached"), reached),
    segmentLine("Pruned", lists("pruned"), pruned),
    loading > 0 && el("p", { class: "small dim" }, `Left out while still loading: ${plural(loading, "new segment")}.`),
  ];
}

/**
 * @param {Part} part
 * @param {Preview} preview
 * @param {Lists} lists
 */
function drawPart(part, preview, lists) {
  const { table, skipped, segments, servers } = part;
  const reach = `${count(preview.reached.count)} of ${plural(segments, "segment")}, on ${plural(servers.length, "server")}`;
  return el(
    "section",
    { class: "card" },
    el("h2", {}, tableLink(table), skipped === null ? `: reaches ${reach}` : ": not routed"),
    staleNote(part.stale),
    skipped !== null
      ? el("p", { class: "dim" }, skipped)
      : [
          drawLoss(part, lists),
          drawOutcome(part, preview, lists),
          el("pre", {}, part.filter ?? "No filter"),
          drawPruners(part, lists),
          drawPredicates(part),
          drawServers(part, lists),
        ],
  );
}

/** @param {{sql: string, requestId: string}} asked */
async function drawRoute({ sql, requestId }) {
  /** @type {{query: Part[], previews: Preview[]}} */
  const { query, previews } = await ask(address("console/data/query", { requestId }), sql);
  const parts = query.map(({ table }, i) => {
    const part = query.slice(0, i).filter((earlier) => earlier.table === table).length || null;
    return drawPart(query[i], previews[i], (list, of = "") => ({ table, list, of, part, sql, requestId }));
  });
  return parts.length > 0 ? parts : [el("p", {}, "The query reads no table.")];
}

/** @param {{sql: string, requestId: string, segment: string}} asked */
async function drawWhy({ sql, requestId, segment }) {
  /** @type {{query: Part[], segment: import("./segment.js").Segment}} */
  const why = await ask(address("api/v1/explain", { requestId, segment, limit: 0 }), sql);
  const fates = why.query.flatMap((part) => part.segmentText ?? []);
  return [drawSegment(why.segment, fates)];
}

/**
 * @param {URLSearchParams} params
 * @returns {import("./view.js").View}
 */
export function queryView(params) {
  const example = "SELECT COUNT(*) FROM orders WHERE memberId = 42";
  const sql = el("textarea", { id: "sql", rows: 3, spellcheck: "false", placeholder: example }, params.get("sql"));
  const id = numberField("Request id", params.get("requestId"), 0, 18);
  const segment = field("Ask why for one segment", { id: "search", value: params.get("segment") ?? "" });
  const read = () => ({ sql: sql.value, requestId: id.text(), segment: segment.input.value.trim() });
  let asked = read();
  const checked = () => ({ ...asked, requestId: id.check(asked.requestId) });
  const why = new Panel(async () => (asked.sql.trim() !== "" && asked.segment !== "" ? drawWhy(checked()) : []));
  const route = new Panel(async () =>
    asked.sql.trim() === "" ? [el("p", { class: "dim" }, "The query is routed, and never run.")] : drawRoute(checked()),
  );
  route.node.id = "route";
  const form = el(
    "form",
    { class: "controls" },
    el("label", { class: "whole-line" }, "SQL (Ctrl+Enter routes it)", sql),
    id.node,
    segment.node,
    el("button", {}, "Route"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    asked = read();
    remember(address("#/query", asked));
    why.restart();
    route.restart();
  });
  sql.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      form.requestSubmit();
    }
  });
  return { title: "Query", nodes: [el("h1", {}, "Query"), form, why.node, route.node], panels: [why, route] };
}
