// What the guard has reserved, and what it has refused lately.

import { ask } from "./api.js";
import { card, count, duration, el, grid } from "./dom.js";
import { note, Panel } from "./view.js";

/** @typedef {{instance: string, holder: string, ageSeconds: number, standing: string}} Reservation */
/** @typedef {{holder: string, reason: string, ageSeconds: number, count: number}} Refusal */
/** @typedef {{state: string | null, fault: string | null, reservations: Reservation[], refusals: Refusal[]}} Board */

/** @param {string} text */
const name = (text) => el("span", { class: "names" }, text);

/** @param {string} text */
const prose = (text) => el("p", { class: "prose" }, text);

/** @param {Reservation[]} reservations */
function drawReservations(reservations) {
  const rows = reservations.map((each) => [
    name(each.instance),
    name(each.holder),
    duration(each.ageSeconds),
    prose(`It ${each.standing}.`),
  ]);
  return card(
    "Reserved",
    rows.length === 0
      ? el("p", {}, "Nothing is reserved.")
      : el(
          "div",
          { id: "reservations" },
          grid(["Server or broker", "Holder", "Age", "Standing"], rows),
          el("p", { class: "dim" }, "If one is not going to restart, end it with ", el("code", {}, "shunt release"), "."),
        ),
  );
}

/** @param {Refusal[]} refusals */
function drawRefusals(refusals) {
  const rows = refusals.map((each) => [
    name(each.holder),
    `${duration(each.ageSeconds)} ago`,
    count(each.count),
    prose(each.reason),
  ]);
  return card(
    "Recent refusals by this daemon",
    rows.length === 0
      ? el("p", {}, "It has refused nothing since it started.")
      : el("div", { id: "refusals" }, grid(["Who asked", "Last", "Times", "Why"], rows)),
  );
}

/** @param {Board} board */
function drawBoard({ state, fault, reservations, refusals }) {
  if (state === null) {
    return [el("p", {}, "This daemon guards nothing. Start it with ", el("code", {}, "--guard"), " to make it the lock.")];
  }
  return [
    fault !== null && note("bad", `No server that serves may stop, and this list may be out of date: ${fault}`),
    drawReservations(reservations),
    drawRefusals(refusals),
  ];
}

/** @returns {import("./view.js").View} */
export function reservationsView() {
  const panel = new Panel(async () => drawBoard(await ask("api/v1/reservations")), { perishable: true });
  return { title: "Guard", nodes: [el("h1", {}, "Guard"), panel.node], panels: [panel] };
}
