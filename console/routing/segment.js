// One segment: each of its replicas, and the rule that admits or removes it.

import { badge, el, grid, plural } from "./dom.js";
import { tableLink } from "./view.js";

/**
 * @typedef {{server: string, idealState: string | null, externalView: string | null, kind: string, text: string}} Replica
 * @typedef {{table: string, segment: string, kind: string, text: string, replicas: Replica[]}} Segment
 */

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

/**
 * @param {Segment} segment
 * @param {string[]} [inQuery] what becomes of it in a query
 */
export function drawSegment({ table, segment, kind, text, replicas }, inQuery = []) {
  const rows = replicas.map((replica) => [
    el("span", { class: "names" }, replica.server),
    verdict(replica.kind),
    replica.idealState ?? "–",
    replica.externalView ?? "–",
    el("p", { class: "prose" }, replica.text),
  ]);
  return el(
    "section",
    { class: "card", id: "segment" },
    el("div", { class: "row" }, el("h2", {}, segment), verdict(kind)),
    inQuery.map((fate) => el("p", {}, el("b", {}, "In this query: "), fate)),
    el("p", {}, text),
    grid([plural(rows.length, "replica"), "Verdict", "Ideal state", "External view", "Why"], rows),
    replicas.some((replica) => replica.kind === "blocked") &&
      el("p", { class: "dim" }, "The causes of ", tableLink(table), " list every segment that blocks a server."),
  );
}
