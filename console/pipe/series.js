// The status page's search of the series that the gateway has seen, with their last values.
import { Refusal, ask } from "./api.js";
import { byId, el, grid, show } from "./dom.js";

/**
 * @typedef {object} Found
 * @property {boolean} complete
 * @property {boolean} more
 * @property {{path: string, type: string, timeMs?: number, value?: string}[]} series
 */

/** @param {Found} found */
function render(found) {
  const rows = found.series.map((one) => [
    el("code", {}, one.path),
    one.type,
    one.value ?? "–",
    one.timeMs === undefined ? "–" : new Date(one.timeMs).toLocaleString(),
  ]);
  show(
    byId("series"),
    rows.length > 0 ? grid(["Series", "Type", "Last value", "Its time"], rows) : el("p", {}, "No series matches."),
    found.more && el("p", { class: "dim" }, `These are the first ${rows.length}.`),
    !found.complete && el("p", { class: "note warn" }, "The catalogue is full, so some series are missing here."),
  );
}

byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = /** @type {HTMLInputElement} */ (byId("contains")).value.trim();
  try {
    render(await ask(`api/series?contains=${encodeURIComponent(text)}`));
  } catch (error) {
    const cause = error instanceof Refusal ? error.message : "The gateway does not answer.";
    show(byId("series"), el("p", { class: "note bad" }, cause));
  }
});
