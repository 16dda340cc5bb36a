// The segments behind a count, a page at a time. The address says which list it is:
//
//   table, list, of                           a list of a table; `of` is a problem's kind, a cause or a partition
//   + sql, requestId, part                    of a query; `of` is a server or a pruner, and is left out for all
//   + server, minReplicas, ignoreSingleReplica   of a drain check

import { ask } from "./api.js";
import { count, el, plural } from "./dom.js";
import { pager, position, resetFolds } from "./folds.js";
import { address, field, Panel, remember, segmentLink, tableLink } from "./view.js";

/** @type {Record<string, (of: string) => string>} */
const titles = {
  all: () => "Segments",
  problem: (kind) =>
    kind === "unavailable" ? "Segments that no server serves" : "Segments that have stopped consuming",
  partition: (id) => (id === "" ? "Segments without a valid partition" : `Segments in partition ${id}`),
  lost: (cause) => `Segments that are unavailable because of ${cause}`,
  unloaded: (cause) => `Segments that are not loaded, in the cause about ${cause}`,
  waiting: () => "Segments for which the time boundary waits",
  reached: () => "Segments that the query reaches",
  required: (server) => `Segments that the query reads on ${server}`,
  optional: (server) => `Optional segments that the query sends to ${server}`,
  missed: () => "Unavailable segments that the query needs",
  leftOut: () => "Segments that can match, and that a stock broker leaves out",
  cut: () => "Segments that a stock broker reads with an altered filter",
  pruned: (pruner) => (pruner === "" ? "Segments that are pruned" : `Segments that the ${pruner} pruner removes`),
  left: (pruner) => `Segments that are left after the ${pruner} pruner`,
  unjudged: (pruner) => `Segments that the ${pruner} pruner cannot judge`,
  unavailable: () => "Segments that would become unavailable",
  belowMinimum: () => "Segments that would have too few replicas",
  notCaughtUp: () => "Segments that would depend on replicas that have not caught up",
  withoutRedundancy: () => "Segments that would have one replica left",
};

/**
 * Where the list comes from, as a link back.
 * @param {Record<string, string>} given
 * @param {string[]} servers
 */
function origin({ sql, requestId, minReplicas, ignoreSingleReplica }, servers) {
  if (sql !== undefined) {
    return [", in ", el("a", { href: address("#/query", { sql, requestId }) }, "this query"), ":"];
  }
  const href = address("#/servers", { stop: servers, minReplicas, ignoreSingleReplica });
  return servers.length > 0 && [", in ", el("a", { href }, `the drain check of ${plural(servers.length, "server")}`)];
}

/**
 * @param {URLSearchParams} params
 * @returns {import("./view.js").View}
 */
export function segmentsView(params) {
  const given = Object.fromEntries(params);
  const { sql, table = "", list = "all", of = "" } = given;
  const server = params.getAll("server");
  const search = field("Search segments", { type: "search", id: "search", value: given.search ?? "" });
  const wanted = () => ({ ...given, table, list, server, search: search.input.value.trim() });
  const panel = new Panel(async () => {
    /** @type {import("./view.js").Segments & {page: import("./folds.js").Page}} */
    const found = await ask(address("console/data/segments", { ...wanted(), sql: null, page: position("page") }), sql);
    const matched = found.page.total < found.count ? `${count(found.page.total)} of ` : "";
    const items = found.names.map((name) => el("li", { class: "names" }, segmentLink(wanted(), name)));
    return [
      el("p", {}, matched, plural(found.count, "segment"), items.length > 0 && ". Open one to see why."),
      pager("page", "Segments", found.page),
      el("ul", { class: "listing" }, items),
    ];
  });
  search.input.addEventListener("input", () => {
    remember(address("#/segments", wanted()));
    resetFolds();
    panel.refresh();
  });
  const title = Object.hasOwn(titles, list) ? titles[list](of) : "Segments";
  const nodes = [
    el("div", { class: "controls top" }, el("h1", {}, title), search.node),
    el("p", {}, "Of ", tableLink(table), origin(given, server)),
    ...(sql === undefined ? [] : [el("pre", { class: "boxed" }, sql)]),
    el("section", { class: "card", id: "segments" }, panel.node),
  ];
  return { title, nodes, panels: [panel] };
}
