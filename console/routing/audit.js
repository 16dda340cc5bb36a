// What a broker's query log says: which queries lose rows, which cost most, and what would help.

import { ask, Complaint, Refusal } from "./api.js";
import { bytes, card, count, el, grid, tiles, utc } from "./dom.js";
import { paged, position, resetFolds, toggle } from "./folds.js";
import { snippet } from "./snippet.js";
import { address, note, Panel, tableLink } from "./view.js";

/**
 * @typedef {"segments" | "rows" | "bytes" | "servers" | "count"} Cost
 * @typedef {{text: string, instead: string | null, queries: number}} Loss
 * @typedef {{shape: string, sql: string, line: number, loss: Loss | null} & Record<Cost, number>} Shape
 * @typedef {{kind: string, line: number, cause: string, sql: string}} Unread
 */

/**
 * @typedef {object} Suggestion
 * @property {string} table
 * @property {string} text
 * @property {string | null} shape
 * @property {string | null} instead
 * @property {object | null} config
 * @property {number} wouldLoseRows
 * @property {number} wouldFail
 */

/**
 * @typedef {object} Audit
 * @property {number} queries
 * @property {number} queriesLosingRows
 * @property {number} unread
 * @property {Record<string, number>} unreadByKind
 * @property {Unread[]} [unreadEntries]
 * @property {number | null} firstMs
 * @property {number | null} lastMs
 * @property {string[]} notes
 * @property {Shape[]} shapes
 * @property {Suggestion[]} suggestions
 */

const LISTED = 10;
const PACKED_FROM_BYTES = 64 << 10;
const TIMEOUT_MS = 120000;
const GZIP_MARK = 0x1f;

/** A log is too long for the address. So it is kept here, while the user looks at one of its queries and comes back. */
const kept = { text: "", order: "segments", name: "", audit: /** @type {Promise<Audit> | null} */ (null) };

/** @param {Audit} audit */
function drawSummary({ queries, queriesLosingRows, unread, firstMs, lastMs, notes, shapes }) {
  return [
    el("p", {}, kept.name, firstMs !== null && lastMs !== null && `, from ${utc(firstMs)} to ${utc(lastMs)} UTC`),
    tiles([
      ["Queries", queries],
      ["Shapes", shapes.length],
      ["Queries that lose rows", queriesLosingRows, queriesLosingRows > 0 && "bad"],
      ["Could not be read", unread, unread > 0 && "warn"],
    ]),
    ...notes.map((text) => note("warn", text)),
  ];
}

/**
 * @param {Shape} shape
 * @param {string} text
 */
function queryLink({ sql }, text) {
  return el("a", { href: address("#/query", { sql }) }, el("code", {}, text));
}

/** @param {Shape[]} shapes */
function drawLosses(shapes) {
  const losing = shapes.flatMap((shape) => (shape.loss === null ? [] : [{ shape, loss: shape.loss }]));
  const [shown, pages] = paged("losses", "Shapes", losing, LISTED);
  const entries = shown.map(({ shape, loss }) =>
    el(
      "div",
      { class: "entry" },
      el("p", {}, queryLink(shape, shape.sql)),
      el(
        "p",
        { class: "dim small" },
        `Line ${count(shape.line)}; ${count(loss.queries)} of ${count(shape.count)} of this shape.`,
      ),
      el("p", {}, loss.text),
      loss.instead !== null && snippet("Write instead", `WHERE ${loss.instead}`),
    ),
  );
  return losing.length > 0
    ? el(
        "section",
        { class: "card finding bad", id: "losses" },
        el("h2", {}, "✕ These lose rows on a stock broker"),
        entries,
        pages,
      )
    : note("good", "✓ No query that was read loses rows on a stock broker.");
}

/** @param {Suggestion[]} suggestions */
function drawSuggestions(suggestions) {
  const [shown, pages] = paged("suggestions", "Suggestions", suggestions, LISTED);
  const entries = shown.map(({ table, text, shape, instead, config, wouldLoseRows, wouldFail }) =>
    el(
      "div",
      { class: "entry" },
      el("h3", {}, tableLink(table)),
      shape !== null && el("p", {}, el("code", {}, shape)),
      wouldLoseRows + wouldFail > 0 ? note("warn", text) : el("p", {}, text),
      instead !== null && snippet("Write instead", `WHERE ${instead}`),
      config !== null && snippet("In the table's config", JSON.stringify(config)),
    ),
  );
  const none = el("p", { class: "dim" }, "No pruner, selector or rewrite would save anything.");
  return el(
    "section",
    { class: "card", id: "suggestions" },
    el("h2", {}, "What would help"),
    entries.length > 0 ? entries : none,
    pages,
  );
}

/** @param {Shape[]} shapes */
function drawCosts(shapes) {
  const order = /** @type {Cost} */ (kept.order);
  const dearest = [...shapes].sort((a, b) => b[order] - a[order]);
  const [shown, pages] = paged("shapes", "Shapes", dearest, LISTED);
  const rows = shown.map((shape) => [
    el("p", { class: "prose" }, queryLink(shape, shape.shape)),
    shape.count,
    shape.segments,
    shape.rows,
    bytes(shape.bytes),
    shape.servers,
  ]);
  return el(
    "section",
    { class: "card", id: "shapes" },
    el("h2", {}, "What each shape reached, summed over its queries"),
    grid(["Shape", ">Queries", ">Segments", ">Rows", ">Bytes", ">Servers"], rows),
    pages,
  );
}

/** @param {Audit} audit */
function drawUnread({ unread, unreadByKind, unreadEntries = [] }) {
  const kinds = Object.entries(unreadByKind).flatMap(([kind, n]) => (n > 0 ? [`${count(n)} ${kind}`] : []));
  const [shown, pages] = paged("unread entries", "Entries", unreadEntries, LISTED);
  const rows = shown.map(({ kind, line, cause, sql }) => [
    line,
    kind,
    [el("p", { class: "prose" }, cause), el("code", {}, sql)],
  ]);
  const label = unread > unreadEntries.length ? `Show the first ${count(unreadEntries.length)}` : "Show them";
  return card(
    "What could not be read",
    el("p", {}, `${kinds.join(", ")}. `, toggle("unread", label, "Hide them")),
    position("unread") > 0 && [grid([">Line", "Kind", "Why"], rows), pages],
  );
}

/** @param {Audit} audit */
function drawAudit(audit) {
  return [
    drawSummary(audit),
    audit.queries > 0
      ? [drawLosses(audit.shapes), drawSuggestions(audit.suggestions), drawCosts(audit.shapes)]
      : note("warn", "No query could be read. Give the broker's querylog.log, or SQL with a ; after each query."),
    audit.unread > 0 && drawUnread(audit),
  ];
}

/**
 * A log shrinks more than tenfold, and so a much longer one fits into a request.
 * @param {Blob} log
 */
async function pack(log) {
  const Packer = Reflect.get(globalThis, "CompressionStream");
  try {
    const [first] = new Uint8Array(await log.slice(0, 1).arrayBuffer());
    const stays = log.size < PACKED_FROM_BYTES || first === GZIP_MARK || Packer === undefined;
    return await new Response(stays ? log : log.stream().pipeThrough(new Packer("gzip"))).blob();
  } catch {
    throw new Complaint("The file could not be read. If it has changed since you chose it, choose it again.");
  }
}

/**
 * The daemon may hang up on a body that is too large before the browser has seen why.
 * @param {Blob} log
 * @returns {Promise<Audit>}
 */
async function send(log) {
  if (log.size === 0) {
    throw new Complaint("There is nothing to audit. Paste a log, or choose a file that is not empty.");
  }
  const body = await pack(log);
  try {
    return await ask("api/v1/audit?showUnread=true", body, { timeoutMs: TIMEOUT_MS });
  } catch (error) {
    const maySayTooLarge = error instanceof Refusal ? error.status === 413 : body.size > PACKED_FROM_BYTES;
    if (error instanceof Complaint && maySayTooLarge) {
      error.message += ` This log takes ${bytes(body.size)} to send. The command “shunt audit” reads one of any size.`;
    }
    throw error;
  }
}

/** @returns {import("./view.js").View} */
export function auditView() {
  const example = "Lines of a broker's querylog.log, or SQL with a ; after each query";
  const text = el("textarea", { id: "log", rows: 5, spellcheck: "false", placeholder: example }, kept.text);
  const file = el("input", { type: "file", id: "file" });
  const costs = ["segments", "rows", "bytes", "servers", "count"];
  const order = el(
    "select",
    { id: "order" },
    costs.map((cost) => el("option", { selected: cost === kept.order }, cost)),
  );
  const panel = new Panel(async () =>
    kept.audit === null
      ? [el("p", { class: "dim" }, "The log goes only to this daemon, which routes its queries and never runs them.")]
      : drawAudit(await kept.audit),
  );
  panel.node.id = "audit";

  /**
   * @param {string} name
   * @param {Blob} log
   */
  function audit(name, log) {
    Object.assign(kept, { name, audit: send(log) });
    resetFolds();
    panel.restart();
  }

  const form = el(
    "form",
    { class: "controls" },
    el("label", { class: "whole-line" }, "Paste a log", text),
    el("button", {}, "Audit"),
    el("label", { class: "grow" }, "Or choose a file, plain or gzipped", file),
    el("label", {}, "Order shapes by", order),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    audit("The pasted log", new Blob([text.value.trim() === "" ? "" : text.value]));
  });
  file.addEventListener("change", () => {
    const [chosen] = file.files ?? [];
    if (chosen !== undefined) {
      audit(chosen.name, chosen);
      file.value = ""; // so that the same file can be chosen again once it has grown
    }
  });
  text.addEventListener("input", () => (kept.text = text.value));
  order.addEventListener("change", () => ((kept.order = order.value), resetFolds(), panel.refresh()));
  return { title: "Audit", nodes: [el("h1", {}, "Audit"), form, panel.node], panels: [panel] };
}
