// One table: the causes of its health, its segments in time, its partitions, and any one segment's replicas.

import { ask } from "./api.js";
import { drawHistory, drawPartitions, drawTimeline, hatching } from "./charts.js";
import { badge, card, count, el, grid, plural, show, tiles } from "./dom.js";
import { address, alarm, field, healthBadge, NAMES, note, Panel, segmentLinks, staleNote } from "./view.js";

/**
 * @typedef {import("./view.js").Segments} Segments
 * @typedef {{kind: string, text: string, segments: Segments, affected: number, unavailable: number}} Cause
 * @typedef {{text: string, gaps: {text: string}[]}} Boundary
 * @typedef {{stale?: {path: string, cause: string}, fault: string | null, problems: {kind: string, text: string}[], causes: Cause[], boundary: Boundary | null}} Why
 * @typedef {{server: string, idealState: string | null, externalView: string | null, kind: string, text: string}} Replica
 * @typedef {{segment: string, kind: string, text: string, replicas: Replica[]}} Segment
 */

/**
 * @typedef {object} Facts
 * @property {import("./view.js").Summary} summary
 * @property {number} nowMs
 * @property {import("./charts.js").Point[]} history
 * @property {import("./charts.js").Timeline} timeline
 * @property {import("./charts.js").Partitioning} [partitioning]
 */

const LISTED_CAUSES = 20;

/** @type {Record<string, import("./dom.js").Tone>} */
const tones = {
  available: "good",
  serves: "good",
  new: "warn",
  optional: "warn",
  "not-routed": "idle",
  "not-wanted": "idle",
  hidden: "idle",
};

/** @param {string} kind */
function verdict(kind) {
  return badge(tones[kind] ?? "bad", kind.replace("-", " "));
}

/** @param {import("./view.js").Summary} table */
function gauges(table) {
  return tiles([
    ["Unavailable", table.unavailable, table.unavailable > 0 && "bad"],
    ["Without a spare replica", table.withoutRedundancy, table.withoutRedundancy > 0 && "warn"],
    ["Fewest replicas", `${table.percent}%`, table.percent < 100 && "warn"],
    ["Segments", table.segments],
    ["New", table.newSegments],
  ]);
}

/**
 * @param {string} table
 * @param {Cause[]} causes
 */
function drawCauses(table, causes) {
  const rows = causes
    .slice(0, LISTED_CAUSES)
    .map((cause) => [
      [
        el("p", { class: "prose" }, cause.text),
        cause.segments.count > 0 &&
          cause.kind !== "server-down" &&
          el(
            "p",
            { class: "small" },
            el("span", { class: "dim" }, "Not loaded: "),
            segmentLinks(table, cause.segments),
          ),
      ],
      cause.affected,
      alarm(cause.unavailable, "bad"),
    ]);
  return el(
    "section",
    { class: "card", id: "causes" },
    el("h2", {}, "Causes"),
    rows.length > 0
      ? grid(["Cause", ">Affected", ">Unavailable"], rows)
      : el("p", { class: "dim" }, "Nothing holds a gauge down."),
    causes.length > rows.length && el("p", { class: "dim" }, `And ${count(causes.length - rows.length)} smaller ones.`),
  );
}

/** @param {Segment} segment */
function drawSegment({ segment, kind, text, replicas }) {
  const rows = replicas.map((replica) => [
    replica.server,
    verdict(replica.kind),
    replica.idealState ?? "–",
    replica.externalView ?? "–",
    el("p", { class: "prose" }, replica.text),
  ]);
  return el(
    "section",
    { class: "card", id: "segment" },
    el("div", { class: "row" }, el("h2", {}, segment), verdict(kind)),
    el("p", {}, text),
    grid([plural(rows.length, "replica"), "Verdict", "Ideal state", "External view", "Why"], rows),
  );
}

/**
 * @param {Facts} facts
 * @param {Why} why
 */
function drawTable({ summary, nowMs, history, timeline, partitioning }, { stale, fault, problems, causes, boundary }) {
  const unpartitioned = el("p", { class: "dim" }, "The table does not have exactly one partition column.");
  return [
    staleNote(stale),
    fault !== null && note("bad", `Queries fail: ${fault}`),
    problems
      .filter(({ kind, text }) => text !== fault && kind !== "not-routed" && !(kind === "stale" && stale))
      .map(({ text }) => note("bad", `Not whole: ${text}`)),
    summary.hasGauges && [gauges(summary), drawCauses(summary.name, causes)],
    timeline.lanes.length > 0 &&
      card(
        "Segments in time",
        drawTimeline(timeline),
        boundary && el("p", {}, boundary.text),
        boundary?.gaps.map((gap) => note("bad", gap.text)),
      ),
    el(
      "div",
      { class: "columns" },
      card("Recent health", drawHistory(history, nowMs)),
      card("Partitions", partitioning ? drawPartitions(partitioning) : unpartitioned),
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
    /** @type {[Facts, {tables: Why[]}]} */
    const [facts, why] = await Promise.all([
      ask(address("console/data/table", { table })),
      ask(address("api/v1/explain", { table, limit: NAMES })),
    ]);
    show(health, healthBadge(facts.summary));
    return drawTable(facts, why.tables[0]);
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
