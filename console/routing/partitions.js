// A table's partitions. Those that lie on the same servers share a row, and those on the fewest come first.

import { el, grid, plural } from "./dom.js";
import { few, pager } from "./folds.js";
import { address } from "./view.js";

/**
 * @typedef {object} Partitioning
 * @property {string} column
 * @property {string} function
 * @property {number} count
 * @property {number} empty
 * @property {number} invalidSegments
 * @property {{partitions: number[], segments: number, servers: string[]}[]} groups
 * @property {import("./folds.js").Page} groupPage
 */

const NAMED = 8;

/** @param {string} name */
function unbroken(name) {
  return el("span", { class: "unbroken" }, name);
}

/**
 * @param {string} table
 * @param {Partitioning} partitioning
 */
export function drawPartitions(table, partitioning) {
  const { column, empty, invalidSegments, groups, groupPage } = partitioning;
  const link = (/** @type {number | null} */ of, /** @type {string} */ label) =>
    el("a", { href: address("#/segments", { table, list: "partition", of }) }, label);
  const rows = groups.map(({ partitions, segments, servers }) => [
    few(
      `partitions with ${partitions[0]}`,
      partitions.map((id) => link(id, String(id))),
      NAMED,
    ),
    segments,
    servers.length === 0
      ? el("span", { class: "alarm bad" }, "✕ none")
      : el("p", { class: "small" }, few(`servers of ${partitions[0]}`, servers.sort().map(unbroken), NAMED)),
  ]);
  return [
    el(
      "p",
      { class: "dim" },
      `${partitioning.function} on ${column}, in ${plural(partitioning.count, "partition")}. `,
      empty > 0 && `No segment is in ${plural(empty, "partition")}. `,
      invalidSegments > 0 && [link(null, plural(invalidSegments, "segment")), " without a valid partition."],
    ),
    rows.length > 0 && grid(["Partitions", ">Segments", "Servers that hold them all"], rows),
    pager("partitions", "Rows", groupPage),
  ];
}
