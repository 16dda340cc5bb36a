// All that is wrong with the cluster, worst first, each with its cure.

import { ask } from "./api.js";
import { badge, el, tiles, utc } from "./dom.js";
import { paged, resetFolds } from "./folds.js";
import { snippet } from "./snippet.js";
import { address, field, nameLine, note, Panel, remember, tableLink } from "./view.js";

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {"critical" | "warning" | "info"} severity
 * @property {string} subject
 * @property {string} text
 * @property {string} action
 * @property {number} [since]
 * @property {string} [instance]
 * @property {string[]} [instances]
 * @property {string[]} tables
 */

const LISTED_FINDINGS = 20;

/** @type {Record<Finding["severity"], import("./dom.js").Tone>} */
const tones = { critical: "bad", warning: "warn", info: "idle" };

/** @param {Finding} finding */
function drawFinding({ kind, severity, subject, text, action, since, instance, instances = [], tables }) {
  const isServer = instance !== undefined && !/^(Broker|Controller|Minion)_/.test(instance);
  const name = isServer ? el("a", { href: address("#/servers", { server: instance }) }, subject) : subject;
  return el(
    "section",
    { class: `card finding ${tones[severity]}` },
    el(
      "div",
      { class: "row" },
      badge(tones[severity], severity),
      el("h2", {}, `${kind}: `, name),
      since !== undefined && el("span", { class: "dim small" }, `since ${utc(since)} UTC`),
    ),
    el("p", {}, text),
    nameLine("Instances", `instances of ${kind} ${subject}`, instances),
    nameLine("Tables", `tables of ${kind} ${subject}`, tables.map(tableLink)),
    snippet("Cure", action),
  );
}

/** @param {Finding[]} findings */
export function drawFindings(findings) {
  const [shown, pages] = paged("findings", "Findings", findings, LISTED_FINDINGS);
  const remark =
    "shunt never runs a cure. Before you paste one, set PINOT_URL if the controller has another address from where " +
    "you are, and PINOT_AUTH to its Authorization header if it wants a login.";
  return [...shown.map(drawFinding), pages, shown.length > 0 && el("p", { class: "dim small" }, remark)];
}

/**
 * @param {Finding[]} findings
 * @param {string} search
 */
function drawDiagnosis(findings, search) {
  const [critical, warnings, infos] = Object.keys(tones).map(
    (severity) => findings.filter((finding) => finding.severity === severity).length,
  );
  const matched = findings.filter(({ kind, severity, subject, tables }) =>
    [kind, severity, subject, ...tables].some((word) => word.toLowerCase().includes(search.toLowerCase())),
  );
  return [
    tiles([
      ["Critical", critical, critical > 0 && "bad"],
      ["Warnings", warnings, warnings > 0 && "warn"],
      ["For information", infos],
    ]),
    critical === 0 && note("good", findings.length === 0 ? "✓ Nothing is wrong." : "✓ Nothing is critical."),
    findings.length > 0 && matched.length === 0 && el("p", { class: "dim" }, "No finding matches."),
    ...drawFindings(matched),
  ];
}

/**
 * @param {URLSearchParams} params
 * @returns {import("./view.js").View}
 */
export function doctorView(params) {
  const search = field("Search kinds, servers or tables", {
    type: "search",
    id: "search",
    value: params.get("search") ?? "",
  });
  const panel = new Panel(async () => drawDiagnosis((await ask("api/v1/doctor")).findings, search.input.value.trim()), {
    perishable: true,
  });
  panel.node.id = "findings";
  search.input.addEventListener("input", () => {
    remember(address("#/doctor", { search: search.input.value }));
    resetFolds();
    panel.refresh();
  });
  const top = el("div", { class: "controls top" }, el("h1", {}, "Doctor"), search.node);
  return { title: "Doctor", nodes: [top, panel.node], panels: [panel] };
}
