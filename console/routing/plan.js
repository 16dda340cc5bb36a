// The waves in which the servers can restart.

import { ask } from "./api.js";
import { card, el, grid, plural } from "./dom.js";
import { address, catchUpNote, drainControls, note, Panel, remember } from "./view.js";

/** @typedef {{server: string, kind: string, text: string, flags: string}} Held */
/** @typedef {{staleCause: string | null, waves: string[][], held: Held[], catchUp: import("./view.js").CatchUp}} Plan */

/**
 * What would put a server that is held back into a wave.
 * @param {Held} held
 */
function remedy({ kind, flags }) {
  const minimum = /^--min-replicas (\d+)/.exec(flags);
  const mend =
    kind === "others-down"
      ? "Bring back the servers that are down or lack segments"
      : kind === "others-behind"
        ? "Wait until the other replicas have caught up"
        : "Give the tables below more replicas, and rebalance them";
  const accept = minimum
    ? `set “Replicas to keep” to ${minimum[1]}`
    : flags === "--ignore-single-replica"
      ? "tick “Ignore single replicas”, which accepts that those segments are away meanwhile"
      : "accept the loss with the flags below";
  return `${mend}; or ${accept}.`;
}

/** @param {Held[]} held */
function drawEmpty(held) {
  const remedies = [...new Set(held.map(remedy))];
  return held.length === 0
    ? el("p", {}, "The cluster has no servers. Waves appear here once a server has joined it.")
    : el(
        "div",
        { class: "note warn", id: "empty" },
        el("b", {}, "The plan is empty, because no server is safe to stop. To fill it:"),
        remedies.map((text) => el("p", {}, text)),
      );
}

/**
 * @param {Plan} plan
 * @param {Record<string, string>} options
 */
function drawPlan({ staleCause, waves, held, catchUp }, options) {
  const cards = waves.map((servers, i) =>
    card(
      `Wave ${i + 1}: ${plural(servers.length, "server")}`,
      el(
        "div",
        {},
        servers.map((server) => el("div", { class: "names" }, server)),
      ),
      el("a", { href: address("#/servers", { stop: servers, ...options }) }, "Drain check"),
    ),
  );
  const rows = held.map(({ server, text, flags }) => [
    el("span", { class: "names" }, server),
    el("p", { class: "prose" }, text),
    el("code", {}, flags),
  ]);
  return [
    staleCause !== null && note("bad", `Do not rely on this plan, because the view is stale: ${staleCause}`),
    waves.length === 0 && drawEmpty(held),
    rows.length > 0 &&
      card("✕ Not safe to stop, even alone", grid(["Server", "Why", "Flags of restart-plan that accept that"], rows)),
    el("div", { class: "waves" }, cards),
    catchUpNote(catchUp),
  ];
}

/**
 * @param {URLSearchParams} params
 * @returns {import("./view.js").View}
 */
export function planView(params) {
  const options = drainControls(params);
  const panel = new Panel(
    async () => drawPlan(await ask(address("api/v1/restart-plan", options.checked())), options.values()),
    { perishable: true },
  );
  options.node.addEventListener("input", () => {
    remember(address("#/plan", options.values()));
    panel.restart();
  });
  const top = el("div", { class: "controls top" }, el("h1", {}, "Restart plan"), options.node);
  const advice = el(
    "p",
    { class: "dim" },
    "Run one wave at a time, and check it just before: nothing here takes a lock.",
  );
  return { title: "Restart plan", nodes: [top, advice, panel.node], panels: [panel] };
}
