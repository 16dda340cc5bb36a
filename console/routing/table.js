// One table: the causes of its health, its segments in time, its partitions, and any one segment's replicas.

import { ask } from "./api.js";
import { drawHistory, drawTimeline, hatching } from "./charts.js";
import { drawFindings } from "./doctor.js";
import { card, el, grid, show, tiles } from "./dom.js";
import { paged, position } from "./folds.js";
import { drawPartitions } from "./partitions.js";
import { drawSegment } from "./segment.js";
import {
  address,
  countLink,
  field,
  healthBadge,
  nameLine,
  NAMES,
  note,
  Panel,
  segmentLine,
  staleNote,
} from "./view.js";

/**
 * @typedef {import("./view.js").Segments} Segments
 * @typedef {{kind: string, text: string, servers: string[], segments: Segments}} Problem
 * @typedef {Problem & {affected: number, unavailableSegments: Segments}} Cause
 * @typedef {{table: string, text: string, waiting: Segments, gaps: {text: string}[]}} Boundary
 * @typedef {{stale?: {path: string, cause: string}, fault: string | null, causes: Cause[], boundary: Boundary | null}} Why
 */

/**
 * @typedef {object} Facts
 * @property {import("./view.js").Summary} summary
 * @property {Problem[]} problems
 * @property {number} nowMs
 * @property {import("./charts.js").Point[]} history
 * @property {import("./charts.js").Timeline} timeline
 * @property {import("./partitions.js").Partitioning} [partitioning]
 */

const LISTED_CAUSES = 20;
const NAMED_IN_TEXT = 3; // the daemon's sentences name so many, and count the rest

/** @param {import("./view.js").Summary} summary */
function gauges({ name: table, unavailable, withoutRedundancy, percent, segments, newSegments }) {
  return tiles([
    [
      "Unavailable",
      countLink({ table, list: "problem", of: "unavailable" }, unavailable, "bad"),
      unavailable > 0 && "bad",
    ],
    ["Without a spare replica", withoutRedundancy, withoutRedundancy > 0 && "warn"],
    ["Fewest replicas", `${percent}%`, percent < 100 && "warn"],
    ["Segments", countLink({ table, list: "all" }, segments)],
    ["New", newSegments],
  ]);
}

/**
 * All the servers of a sentence that names only some.
 * @param {string} key
 * @param {string[]} servers
 */
function serverLine(key, servers) {
  return servers.length > NAMED_IN_TEXT && nameLine("Servers", key, servers);
}

/**
 * @param {string} table
 * @param {Problem} problem
 */
function drawProblem(table, { kind, text, servers, segments }) {
  return el(
    "div",
    { class: "note bad" },
    el("p", {}, `Not whole: ${text}`),
    serverLine(`problem ${kind}`, servers),
    segmentLine("Segments", { table, list: "problem", of: kind }, segments),
  );
}

/**
 * The segments that a server lacks are mostly served by others, so they are not named beside those that nobody serves.
 * @param {string} table
 * @param {Cause} cause
 */
function drawCause(table, { kind, text, servers, segments, affected, unavailableSegments }) {
  const stuck = kind === "segment-stuck";
  const of = stuck ? segments.names[0] : servers[0];
  const unloaded = { table, list: "unloaded", of };
  const lost = { table, list: "lost", of };
  return [
    [
      el("p", { class: "prose" }, text),
      serverLine(`cause ${of}`, servers),
      segmentLine("Unavailable", lost, unavailableSegments),
      stuck
        ? segmentLine("Stuck", unloaded, segments)
        : segments.count > 0 &&
          el("p", { class: "small dim" }, "Not loaded on this server: ", countLink(unloaded, segments.count)),
    ],
    affected,
    countLink(lost, unavailableSegments.count, "bad"),
  ];
}

/**
 * @param {string} table
 * @param {Cause[]} causes
 */
function drawCauses(table, causes) {
  const [shown, pages] = paged("causes", "Causes", causes, LISTED_CAUSES);
  const rows = shown.map((cause) => drawCause(table, cause));
  return el(
    "section",
    { class: "card", id: "causes" },
    el("h2", {}, "Causes"),
    rows.length > 0
      ? grid(["Cause", ">Affected", ">Unavailable"], rows)
      : el("p", { class: "dim" }, "Nothing holds a gauge down."),
    pages,
  );
}

/** @param {Boundary} boundary */
function drawBoundary({ table, text, waiting, gaps }) {
  return [
    el("p", {}, text),
    segmentLine("Awaited", { table, list: "waiting" }, waiting),
    ...gaps.map((gap) => note("bad", gap.text)),
  ];
}

/**
 * @param {Facts} facts
 * @param {Why} why
 */
function drawTable({ summary, problems, nowMs, history, timeline, partitioning }, { stale, fault, causes, boundary }) {
  const unpartitioned = el("p", { class: "dim" }, "The table does not have exactly one partition column.");
  return [
    staleNote(stale),
    fault !== null && note("bad", `Queries fail: ${fault}`),
    problems
      .filter(({ kind, text }) => text !== fault && kind !== "not-routed" && !(kind === "stale" && stale))
      .map((problem) => drawProblem(summary.name, problem)),
    summary.hasGauges && [gauges(summary), drawCauses(summary.name, causes)],
    timeline.lanes.length > 0 && card("Segments in time", drawTimeline(timeline), boundary && drawBoundary(boundary)),
    el(
      "div",
      { class: "columns" },
      card("Recent health", drawHistory(history, nowMs)),
      card("Partitions", partitioning ? drawPartitions(summary.name, partitioning) : unpartitioned),
    ),
  ];
}

/**
 * @param {URLSearchParams} params
 * @returns {import("./view.js").View}
 */
export function tableView(params) {
  const table = params.get("name") ?? "";
  const segment = params.get("segment") ?? "";
  const health = el("span", { id: "health" });
  const main = new Panel(async () => {
    try {
      /** @type {[Facts, {tables: Why[], findings: import("./doctor.js").Finding[]}]} */
      const [facts, why] = await Promise.all([
        ask(address("console/data/table", { table, groupPage: position("partitions") })),
        ask(address("api/v1/explain", { table, limit: NAMES })),
      ]);
      show(health, healthBadge(facts.summary));
      return [...drawTable(facts, why.tables[0]), ...drawFindings(why.findings)];
    } catch (error) {
      show(health); // the table may be gone, and its last health with it
      throw error;
    }
  });
  const detail = new Panel(async () => [
    drawSegment((await ask(address("api/v1/explain", { table, segment }))).segment),
  ]);
  const panels = segment === "" ? [main] : [detail, main];

  const search = field("Explain a segment", { type: "search", id: "search", value: segment });
  const query = el(
    "a",
    { href: address("#/query", { sql: `SELECT * FROM "${table.replaceAll('"', '""')}"` }) },
    "Query",
  );
  const top = el(
    "form",
    { class: "controls top" },
    el("div", { class: "row" }, el("h1", {}, table), health, query),
    search.node,
  );
  top.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = address("#/table", { name: table, segment: search.input.value.trim() });
  });
  return { title: table, nodes: [top, ...panels.map((panel) => panel.node), hatching()], panels };
}
