// What the views are made of. All of a view's state is in its address, so that each can be linked to.

import { Refusal } from "./api.js";
import { badge, count, el, show } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Tone} Tone */
/** @typedef {{title: string, nodes: Node[], panels: Panel[]}} View */
/** @typedef {{count: number, names: string[]}} Segments */

/**
 * @typedef {object} Summary
 * @property {string} name
 * @property {string} health
 * @property {boolean} whole
 * @property {boolean} hasGauges
 * @property {number} segments
 * @property {number} newSegments
 * @property {number} percent
 * @property {number} withoutRedundancy
 * @property {number} unavailable
 */

/** How many names to ask for in a list of segments. */
export const NAMES = 5;

/** A part of a view that shows one of the daemon's answers. */
export class Panel {
  #turn = 0;

  /**
   * @param {() => Promise<Child[]>} draw
   * @param {{perishable?: boolean}} [options] a perishable answer, such as "safe", is withdrawn once it may be old
   */
  constructor(draw, options = {}) {
    this.draw = draw;
    this.perishable = options.perishable ?? false;
    this.node = el("div", { class: "stack" }, el("p", { class: "dim" }, "Loading…"));
  }

  /** Asks again. Of answers that overlap, only the one asked for last is shown. */
  async refresh() {
    const turn = ++this.#turn;
    try {
      const children = await this.draw();
      if (turn === this.#turn) {
        show(this.node, ...children);
      }
    } catch (error) {
      if (turn === this.#turn) {
        const message = error instanceof Refusal ? error.message : `No answer from the daemon: ${error}`;
        show(this.node, note("bad", message));
      }
    }
  }

  /** Asks a changed question, to which the last answer no longer applies. */
  restart() {
    show(this.node, el("p", { class: "dim" }, "Checking…"));
    return this.refresh();
  }

  /** The daemon has stopped answering. */
  lose() {
    if (this.perishable) {
      this.#turn++;
      show(this.node, note("bad", "Cannot tell: the daemon does not answer."));
    }
  }
}

/**
 * A path with those of the parameters that are not empty.
 * @param {string} path
 * @param {Record<string, string | number | null | string[]>} parameters
 */
export function address(path, parameters) {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    [values ?? ""].flat().forEach((value) => value !== "" && search.append(name, String(value)));
  }
  return String(search) === "" ? path : `${path}?${search}`;
}

/**
 * Changes the address without opening the view anew.
 * @param {string} hash
 */
export function remember(hash) {
  history.replaceState(null, "", hash);
}

/**
 * @param {Tone} tone
 * @param {...Child} children
 */
export function note(tone, ...children) {
  return el("p", { class: `note ${tone}` }, ...children);
}

/** @type {Record<string, Tone>} */
const healthTones = { paused: "idle", disabled: "idle", healthy: "good" };

/** @param {Summary} table */
export function healthBadge({ health, whole }) {
  return badge(whole ? (healthTones[health] ?? "warn") : "bad", health);
}

/** @param {string} name */
export function tableLink(name) {
  return el("a", { href: address("#/table", { name }) }, name);
}

/**
 * @param {string} table
 * @param {Segments} segments
 */
export function segmentLinks(table, { count: total, names }) {
  const links = names.flatMap((segment, i) => [
    i > 0 && ", ",
    el("a", { href: address("#/table", { name: table, segment }) }, segment),
  ]);
  return el("span", { class: "names" }, links, total > names.length && ` and ${count(total - names.length)} more`);
}

/**
 * A count that stands out unless it is 0.
 * @param {number} value
 * @param {Tone} tone
 */
export function alarm(value, tone) {
  return el("span", { class: value > 0 ? `alarm ${tone}` : "dim" }, value);
}

/** @param {{path: string, cause: string} | undefined} stale */
export function staleNote(stale) {
  return stale && note("bad", `Stale, so this is its last good view. ${stale.path}: ${stale.cause}`);
}

/**
 * A labelled input.
 * @param {string} label
 * @param {import("./dom.js").Attributes} attributes
 */
export function field(label, attributes) {
  const input = el("input", { autocomplete: "off", spellcheck: "false", ...attributes });
  return { input, node: el("label", { class: attributes.type === "number" ? "short" : "grow" }, label, input) };
}

/**
 * The options that the drain check and the plan share.
 * @param {URLSearchParams} params
 */
export function drainControls(params) {
  const minimum = field("Replicas to keep", { type: "number", min: 1, value: params.get("minReplicas") ?? "" });
  const single = el("input", { type: "checkbox", checked: params.has("ignoreSingleReplica") });
  return {
    node: el(
      "div",
      { class: "controls" },
      minimum.node,
      el("label", { class: "switch" }, single, "Ignore single replicas"),
    ),
    values: () => ({ minReplicas: minimum.input.value, ignoreSingleReplica: single.checked ? "true" : "" }),
  };
}

/** @typedef {{byOffsets: string[], bySettlingTime: string[], settling: string[], behind: string[], offsetsFault: string | null}} CatchUp */

/** @param {string[]} names */
export function few(names) {
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${count(names.length - 3)} more` : "");
}

/**
 * What a verdict rests on, where replicas consume.
 * @param {CatchUp} catchUp
 */
export function catchUpNote({ byOffsets, bySettlingTime, settling, behind, offsetsFault }) {
  const remarks = [
    behind.length > 0 && `Behind, as their offsets show: ${few(behind)}.`,
    settling.length > 0 && `Perhaps still catching up, since the settling time has not passed: ${few(settling)}.`,
    byOffsets.length > 0 && `Caught up, as their offsets show: ${few(byOffsets)}.`,
    bySettlingTime.length > 0 && `Taken as caught up, since the settling time has passed: ${few(bySettlingTime)}.`,
    offsetsFault !== null && settling.length + bySettlingTime.length > 0 && `Offsets could not be had: ${offsetsFault}`,
  ].filter(Boolean);
  return remarks.length > 0 && el("p", { class: "dim small" }, remarks.join(" "));
}
