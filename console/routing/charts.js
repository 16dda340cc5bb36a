// The charts of one table. Widths are percentages, so they fit any screen without stretching text or hatching.

import { count, duration, el, grid, plural, svg, utc } from "./dom.js";
import { paged } from "./folds.js";
import { alarm } from "./view.js";

/**
 * @typedef {{table: string, consuming: number, unread: number, untimed: number, steps: [whole: number, partly: number, unserved: number][]}} Lane
 * @typedef {{firstMs: number, stepMs: number, boundaryMs?: number, lanes: Lane[]}} Timeline
 * @typedef {{sinceMs: number, hasGauges: boolean, percent: number, withoutRedundancy: number, unavailable: number}} Point
 */

const DAY_MS = 86400000;
const LANE_HEIGHT = 64;
const LEAST_BAR = 5; // so that one segment among thousands still shows
const LISTED_CHANGES = 5;
const MARKS = ["whole", "partly", "unserved"];

/** The hatching that charts.css refers to. Put it on the page once. */
export function hatching() {
  const tile = { patternUnits: "userSpaceOnUse", width: 5, height: 5, patternTransform: "rotate(45)" };
  const ground = () => svg("rect", { width: 5, height: 5 });
  return svg(
    "svg",
    { class: "hatching", "aria-hidden": "true" },
    svg("pattern", { id: "stripes", class: "warn", ...tile }, ground(), svg("path", { d: "M2.5 0v5" })),
    svg("pattern", { id: "crosses", class: "bad", ...tile }, ground(), svg("path", { d: "M2.5 0v5M0 2.5h5" })),
  );
}

/** @param {string[]} labels one for each of MARKS */
function legend(labels) {
  const swatch = (/** @type {string} */ mark) =>
    svg("svg", { width: 14, height: 14, "aria-hidden": "true" }, svg("rect", { class: mark, width: 14, height: 14 }));
  return el(
    "div",
    { class: "legend" },
    labels.map((label, i) => el("span", {}, swatch(MARKS[i]), label)),
  );
}

/** @param {number} fraction */
function percent(fraction) {
  return `${(100 * fraction).toFixed(3)}%`;
}

/**
 * @param {number} ms
 * @param {Timeline} timeline
 */
function moment(ms, { stepMs }) {
  return utc(ms).replace(stepMs >= DAY_MS ? / \d\d:.*/ : /:\d\d$/, "");
}

/**
 * @param {Timeline} timeline
 * @param {Lane} lane
 * @param {number} step
 * @param {number} tallest
 */
function bar(timeline, lane, step, tallest) {
  const [whole, partly, unserved] = lane.steps[step];
  const place = { x: percent(step / lane.steps.length), width: percent(0.82 / lane.steps.length) };
  let top = LANE_HEIGHT;
  const parts = [2, 1, 0].map((i) => {
    const height = lane.steps[step][i] && Math.max(LEAST_BAR, (LANE_HEIGHT * lane.steps[step][i]) / tallest);
    top -= height;
    return height > 0 && svg("rect", { class: MARKS[i], y: top, height, ...place });
  });
  const when = moment(timeline.firstMs + step * timeline.stepMs, timeline);
  const counts = `${count(whole)} on all replicas, ${count(partly)} on some, ${count(unserved)} unavailable`;
  return svg("g", {}, svg("title", {}, `${when} UTC: ${counts}`), parts);
}

/**
 * @param {Timeline} timeline
 * @param {Lane} lane
 * @param {number | undefined} boundary as a fraction of the width
 */
function drawLane(timeline, lane, boundary) {
  const tallest = Math.max(0, ...lane.steps.map(([whole, partly, unserved]) => whole + partly + unserved));
  const facts = [
    tallest > 0 && `up to ${plural(tallest, "segment")} at a time`,
    lane.consuming > 0 && `${plural(lane.consuming, "segment")} consuming`,
    lane.untimed > 0 && `${plural(lane.untimed, "segment")} with no time range`,
    lane.unread > 0 && `${plural(lane.unread, "segment")} whose metadata was not read`,
  ];
  const summary = facts.filter(Boolean).join("; ") || "no segments";
  const x = percent(boundary ?? 0);
  return [
    el("p", { class: "small" }, el("b", {}, lane.table), el("span", { class: "dim" }, ` · ${summary}`)),
    tallest > 0 &&
      svg(
        "svg",
        { class: "lane", height: LANE_HEIGHT, role: "img", "aria-label": `Segments of ${lane.table} by time` },
        lane.steps.map((_, step) => bar(timeline, lane, step, tallest)),
        boundary !== undefined && svg("line", { class: "boundary", x1: x, x2: x, y1: -4, y2: LANE_HEIGHT + 4 }),
      ),
  ];
}

/** @param {Timeline} timeline */
export function drawTimeline(timeline) {
  const { firstMs, stepMs, boundaryMs, lanes } = timeline;
  const steps = lanes[0]?.steps.length ?? 0;
  // The offline half serves the boundary's own value, so in steps of a day the line follows that day.
  const inclusive = stepMs === DAY_MS && (boundaryMs ?? 0) % DAY_MS === 0 ? 0.91 : 0;
  const boundary = boundaryMs === undefined ? undefined : ((boundaryMs - firstMs) / stepMs + inclusive) / steps;
  const drawn = lanes.map((lane) => drawLane(timeline, lane, boundary));
  const axis = el(
    "div",
    { class: "axis" },
    el("span", {}, moment(firstMs, timeline)),
    el("span", {}, `${moment(firstMs + (steps - 1) * stepMs, timeline)} UTC`),
  );
  const key = legend(["on all replicas", "on some", "unavailable"]);
  if (boundaryMs !== undefined) {
    const line = svg("line", { class: "boundary", x1: 7, x2: 7, y1: 0, y2: 14 });
    key.append(el("span", {}, svg("svg", { width: 14, height: 14 }, line), "time boundary"));
  }
  const unread =
    lanes.some((lane) => lane.unread > 0) &&
    el("p", { class: "dim small" }, "shunt reads a segment's metadata, which has its times, only where it needs it.");
  const plotted = drawn.filter(([, chart]) => chart).flat();
  return [
    ...plotted,
    plotted.length > 0 && axis,
    ...drawn.filter(([, chart]) => !chart).flat(),
    steps > 0 && key,
    unread,
  ];
}

/**
 * @param {Point[]} points oldest first
 * @param {number} nowMs
 */
export function drawHistory(points, nowMs) {
  const firstMs = points[0]?.sinceMs ?? nowMs;
  const length = Math.max(nowMs - firstMs, 1);
  const spells = points.map((point, i) => {
    const mark = !point.hasGauges ? "none" : MARKS[point.unavailable > 0 ? 2 : point.percent < 100 ? 1 : 0];
    const start = Math.min((point.sinceMs - firstMs) / length, 0.99);
    const end = ((points[i + 1]?.sinceMs ?? firstMs + length) - firstMs) / length;
    return svg("rect", { class: mark, x: percent(start), width: percent(Math.max(end - start, 0.003)), height: 26 });
  });
  const [shown, pages] = paged("changes", "Changes", [...points].reverse(), LISTED_CHANGES);
  const changes = shown.map((point) => [
    utc(point.sinceMs),
    ...(point.hasGauges
      ? [alarm(point.unavailable, "bad"), alarm(point.withoutRedundancy, "warn"), `${point.percent}%`]
      : ["–", "–", "–"]),
  ]);
  return [
    svg("svg", { class: "lane", height: 26, role: "img", "aria-label": "Health over time, as listed below" }, spells),
    el("div", { class: "axis" }, el("span", {}, `${duration(length / 1000)} ago`), el("span", {}, "now")),
    legend(["healthy", "replicas missing", "segments unavailable"]),
    grid(["Since (UTC)", ">Unavailable", ">No spare", ">Fewest replicas"], changes),
    pages,
  ];
}
