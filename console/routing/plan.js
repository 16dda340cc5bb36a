// The waves in which the servers can restart.

import { ask } from "./api.js";
import { card, el, grid, plural } from "./dom.js";
import { address, catchUpNote, drainControls, note, Panel, remember } from "./view.js";

/** @typedef {{staleCause: string | null, waves: string[][], held: {server: string, text: string, flags: string}[], catchUp: import("./view.js").CatchUp}} Plan */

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
  const rows = held.map(({ server, text, flags }) => [server, el("p", { class: "prose" }, text), flags]);
  return [
    staleCause !== null && note("bad", `Do not rely on this plan, because the view is stale: ${staleCause}`),
    rows.length > 0 && card("✕ Not safe to stop, even alone", grid(["Server", "Why", "To accept that"], rows)),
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
    async () => drawPlan(await ask(address("api/v1/restart-plan", options.values())), options.values()),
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
