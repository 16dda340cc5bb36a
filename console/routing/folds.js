// Long lists: a few items and a button for the rest, or a page at a time. Each list has a key, under which it stays as
// the user left it through live updates, until another view opens.

import { count, el } from "./dom.js";

/** @typedef {import("./dom.js").Leaf} Leaf */
/** @typedef {{from: number, size: number, total: number}} Page */

/** @type {Map<string, number>} where a page starts, or 1 for a list that is unfolded */
const positions = new Map();

/** @param {string} key */
export function position(key) {
  return positions.get(key) ?? 0;
}

export function resetFolds() {
  positions.clear();
}

/**
 * @param {EventTarget | null} target of a click
 * @returns {boolean} whether a list has moved, and should be drawn again
 */
export function moveFold(target) {
  if (!(target instanceof HTMLButtonElement) || target.dataset.to === undefined) {
    return false;
  }
  positions.set(target.name, Number(target.dataset.to));
  return true;
}

/**
 * @param {string} key
 * @param {string} role tells one list's buttons apart
 * @param {number | undefined} to the position that it sets, if it can be pressed
 * @param {string} label
 */
function button(key, role, to, label) {
  const state = { "data-to": to, "aria-disabled": to === undefined && "true" };
  return el("button", { type: "button", class: "plain", name: key, value: role, ...state }, label);
}

/**
 * A button that shows or hides something, as position(key) then tells.
 * @param {string} key
 * @param {string} opens its label while closed
 * @param {string} closes
 */
export function toggle(key, opens, closes) {
  return position(key) > 0 ? button(key, "fold", 0, closes) : button(key, "fold", 1, opens);
}

/**
 * "a, b, c and 8 more", whose end is a button.
 * @param {string} key
 * @param {Leaf[]} items
 */
export function few(key, items, shown = 3) {
  const listed = position(key) > 0 ? items : items.slice(0, shown);
  return el(
    "span",
    { class: "names" },
    listed.flatMap((item, i) => [i > 0 && ", ", item]),
    items.length > shown && [" ", toggle(key, `and ${count(items.length - shown)} more`, "(show fewer)")],
  );
}

/**
 * "Tables 201–400 of 3,500", with buttons; nothing if there is only one page.
 * @param {string} key
 * @param {string} noun
 * @param {Page} page
 */
export function pager(key, noun, { from, size, total }) {
  return (
    total > size &&
    el(
      "p",
      { class: "row pager" },
      el(
        "span",
        { class: "dim" },
        `${noun} ${count(from + 1)}–${count(Math.min(from + size, total))} of ${count(total)}`,
      ),
      button(key, "previous", from > 0 ? Math.max(from - size, 0) : undefined, "‹ Previous"),
      button(key, "next", from + size < total ? from + size : undefined, "Next ›"),
    )
  );
}

/**
 * The present page of a list that is all here, and its pager.
 * @template T
 * @param {string} key
 * @param {string} noun
 * @param {T[]} items
 * @param {number} size
 * @returns {[T[], Leaf]}
 */
export function paged(key, noun, items, size) {
  const from = Math.min(position(key), Math.max(Math.ceil(items.length / size) - 1, 0) * size);
  return [items.slice(from, from + size), pager(key, noun, { from, size, total: items.length })];
}
