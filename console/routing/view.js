// What the views are made of. All of a view's state is in its address, so that each can be linked to.

import { Complaint } from "./api.js";
import { badge, count, el, show } from "./dom.js";
import { few } from "./folds.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Tone} Tone */
/** @typedef {{title: string, nodes: Node[], panels: Panel[]}} View */
/** @typedef {{count: number, names: string[]}} Segments */
/** @typedef {Record<string, string | number | null | string[]>} Parameters */
/** @typedef {{table: string, list: string} & Parameters} List as segments.js describes */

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
        show(this.node, note("bad", error instanceof Complaint ? error.message : "The page cannot show this answer."));
      }
      if (!(error instanceof Complaint)) {
        console.error(error);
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
 * @param {Parameters} parameters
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
  return el("a", { class: "names", href: address("#/table", { name }) }, name);
}

/**
 * A link to why a segment of a list is where it is: in its query, if the list has one, and otherwise in its table.
 * @param {List} list
 * @param {string} segment
 */
export function segmentLink({ table, sql, requestId }, segment) {
  const href = sql ? address("#/query", { sql, requestId, segment }) : address("#/table", { name: table, segment });
  return el("a", { href }, segment);
}

/**
 * The first names of a list, and a link to the rest.
 * @param {List} list
 * @param {Segments} segments
 */
export function segmentLinks(list, { count: total, names }) {
  const links = names.flatMap((segment, i) => [i > 0 && ", ", segmentLink(list, segment)]);
  const rest = el("a", { class: "more", href: address("#/segments", list) }, `and ${count(total - names.length)} more`);
  return el("span", { class: "names" }, links, total > names.length && [" ", rest]);
}

/**
 * A line that names some of a list's segments, if it has any.
 * @param {string} label
 * @param {List} list
 * @param {Segments} segments
 */
export function segmentLine(label, list, segments) {
  return (
    segments.count > 0 &&
    el("p", { class: "small" }, el("span", { class: "dim" }, `${label}: `), segmentLinks(list, segments))
  );
}

/**
 * A line of names that unfolds, if there are any.
 * @param {string} label
 * @param {string} key
 * @param {import("./dom.js").Leaf[]} names
 */
export function nameLine(label, key, names) {
  return (
    names.length > 0 && el("p", { class: "small" }, el("span", { class: "dim" }, `${label}: `), few(key, names, NAMES))
  );
}

/**
 * A count that stands out unless it is 0.
 * @param {number} value
 * @param {Tone} tone
 */
export function alarm(value, tone) {
  return el("span", { class: value > 0 ? `alarm ${tone}` : "dim" }, value);
}

/**
 * A count that opens the list of its segments.
 * @param {List} list
 * @param {number} value
 * @param {Tone} [tone]
 */
export function countLink(list, value, tone) {
  return value > 0
    ? el("a", { class: tone ? `count alarm ${tone}` : "count", href: address("#/segments", list) }, value)
    : el("span", { class: "dim" }, value);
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
  return { input, node: el("label", { class: "grow" }, label, input) };
}

/**
 * A field for a whole number, which may be left empty. It is a text field, because a number field would turn what it
 * cannot read into nothing, and so into the default.
 * @param {string} label
 * @param {string | null} value
 * @param {number} least also the default
 * @param {number} digits
 */
export function numberField(label, value, least, digits) {
  const { input, node } = field(label, { inputmode: "numeric", placeholder: least, value: value ?? "" });
  node.className = "short";
  /** @param {string} text */
  function check(text) {
    if (text !== "" && !(/^\d+$/.test(text) && Number(text) >= least && text.length <= digits)) {
      throw new Complaint(`“${label}” must be a whole number from ${least} up, of at most ${digits} digits.`);
    }
    return text;
  }
  return { node, text: () => input.value.trim(), check };
}

/**
 * The options that the drain check and the plan share. `checked` complains of values that the daemon would refuse.
 * @param {URLSearchParams} params
 */
export function drainControls(params) {
  const minimum = numberField("Replicas to keep", params.get("minReplicas"), 1, 5);
  const single = el("input", { type: "checkbox", checked: params.get("ignoreSingleReplica") === "true" });
  const values = () => ({ minReplicas: minimum.text(), ignoreSingleReplica: single.checked ? "true" : "" });
  return {
    node: el(
      "div",
      { class: "controls" },
      minimum.node,
      el("label", { class: "switch" }, single, "Ignore single replicas"),
    ),
    values,
    checked: () => ({ ...values(), minReplicas: minimum.check(minimum.text()) }),
  };
}

/** @typedef {{byOffsets: string[], bySettlingTime: string[], settling: string[], behind: string[], offsetsFault: string | null}} CatchUp */

/**
 * What a verdict rests on, where replicas consume.
 * @param {CatchUp} catchUp
 */
export function catchUpNote({ byOffsets, bySettlingTime, settling, behind, offsetsFault }) {
  const remark = (/** @type {string} */ words, /** @type {string[]} */ servers) =>
    servers.length > 0 && el("span", {}, `${words}: `, few(words, servers), ". ");
  const remarks = [
    remark("Behind, as their offsets show", behind),
    remark("Perhaps still catching up, since the settling time has not passed", settling),
    remark("Caught up, as their offsets show", byOffsets),
    remark("Taken as caught up, since the settling time has passed", bySettlingTime),
    offsetsFault !== null && settling.length + bySettlingTime.length > 0 && `Offsets could not be had: ${offsetsFault}`,
  ];
  return remarks.some(Boolean) && el("p", { class: "dim small" }, remarks);
}
