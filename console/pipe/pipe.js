// The gateway's status page: its disk, and a card for each pipe, those in trouble first.

import { Refusal, ask, repeat } from "./api.js";
import { badge, byId, bytes, card, count, duration, el, plural, show, svg, tiles } from "./dom.js";

/**
 * @typedef {object} Pipe
 * @property {string} name
 * @property {"RUNNING" | "STOPPED" | "FINISHED"} state
 * @property {string} source
 * @property {string} processor
 * @property {string} sink
 * @property {boolean} failing
 * @property {boolean} counting
 * @property {number} pointsPerSecond
 * @property {number} backlogPoints
 * @property {number} backlogBytes
 * @property {number} backlogAgeMs
 * @property {number} deliveredPoints
 * @property {number} rejectedPoints
 * @property {number} skippedPoints
 * @property {number} droppedPoints
 * @property {number} damagedPoints
 * @property {number} excludedPoints
 * @property {number} keptRejects
 * @property {number} droppedRejects
 * @property {number} resentBytes
 * @property {number} evictedSeries
 * @property {number} waitingMs
 * @property {string | null} lastError
 * @property {number} [lastErrorAgeMs]
 */

/**
 * @typedef {object} Status
 * @property {number} acceptedPoints
 * @property {number} unwantedPoints
 * @property {string | null} unwantedDevice
 * @property {number} unclaimedPoints
 * @property {number} connections
 * @property {number} keptPublishes
 * @property {number} journalBytes
 * @property {number} rejectsBytes
 * @property {number} diskLimitBytes
 * @property {"reject" | "drop-oldest"} whenFull
 * @property {string | null} obstacle
 * @property {Pipe[]} pipes
 */

const PAUSE_MS = 1000;
const NEARLY_FULL = 0.8;

/**
 * @param {import("./dom.js").Tone} tone
 * @param {...import("./dom.js").Child} children
 */
function note(tone, ...children) {
  return el("p", { class: `note ${tone}` }, ...children);
}

/** @param {Status} status */
function diskCard(status) {
  const used = status.journalBytes + status.rejectsBytes;
  const share = Math.min(used / status.diskLimitBytes, 1);
  const tone = status.obstacle !== null ? "bad" : share >= NEARLY_FULL ? "warn" : "good";
  const policy = status.whenFull === "reject" ? "writers wait, then are refused" : "stuck pipes lose their oldest points";
  return card(
    "Disk",
    svg("svg", { class: `gauge ${tone}`, "aria-hidden": "true" }, svg("rect", { width: `${share * 100}%`, height: "100%" })),
    el("p", { id: "disk" }, `${bytes(used)} of ${bytes(status.diskLimitBytes)} (${Math.floor(share * 100)}%)`),
    el("p", { class: "dim" }, `Journal ${bytes(status.journalBytes)}, rejects ${bytes(status.rejectsBytes)}. At the limit, ${policy}.`),
  );
}

/** @param {Pipe} pipe */
function isFailing(pipe) {
  return pipe.state === "RUNNING" && pipe.failing;
}

/** @param {Pipe} pipe */
function stateBadge(pipe) {
  if (pipe.state === "RUNNING") {
    return pipe.failing ? badge("bad", "Failing") : pipe.waitingMs > 0 ? badge("warn", "Waiting") : badge("good", "Running");
  }
  return pipe.state === "STOPPED" ? badge("warn", "Stopped") : badge("idle", "Finished");
}

/** @param {Pipe} pipe */
function losses(pipe) {
  /** @type {[number, import("./dom.js").Tone, string][]} */
  const kinds = [
    [pipe.keptRejects, "warn", "refused by the target, and kept as rejects"],
    [pipe.skippedPoints, "warn", "skipped by the aggregate, as late or not numbers"],
    [pipe.droppedPoints, "bad", "dropped at the disk limit"],
    [pipe.droppedRejects, "bad", "refused by the target, and dropped at the disk limit"],
    [pipe.excludedPoints, "idle", "left out of the backlog when the source was altered"],
    [pipe.damagedPoints, "bad", "lost to damage in the journal"],
  ];
  return kinds.map(([points, tone, fate]) => points > 0 && note(tone, `${plural(points, "point")} ${fate}.`));
}

/** @param {Pipe} pipe */
function pipeCard(pipe) {
  const waiting = pipe.backlogPoints > 0;
  const rate = pipe.pointsPerSecond < 10 ? pipe.pointsPerSecond : Math.round(pipe.pointsPerSecond);
  const clauses = Object.entries({ Source: pipe.source, Processor: pipe.processor, Sink: pipe.sink })
    .filter(([, text]) => text !== "{}")
    .map(([label, text]) => [el("dt", {}, label), el("dd", {}, el("code", {}, text.slice(1, -1)))]);
  return el(
    "section",
    { class: "card pipe" },
    el("div", { class: "row" }, el("h2", {}, pipe.name), stateBadge(pipe)),
    tiles([
      ["Points a second", rate],
      ["Backlog points", `${pipe.counting ? "≥ " : ""}${count(pipe.backlogPoints)}`, waiting && pipe.failing && "bad"],
      ["Backlog size", bytes(pipe.backlogBytes)],
      ["Backlog age", waiting ? duration(pipe.backlogAgeMs / 1000) : "–"],
      ["Points done", pipe.deliveredPoints],
    ]),
    pipe.lastError !== null &&
      note(pipe.failing ? "bad" : "idle", `Last error, ${duration((pipe.lastErrorAgeMs ?? 0) / 1000)} ago: `, pipe.lastError),
    pipe.waitingMs > 0 && note("warn", `The sink has not answered for ${duration(pipe.waitingMs / 1000)}.`),
    losses(pipe),
    pipe.evictedSeries > 0 && note("warn", `The sampler has run out of memory ${plural(pipe.evictedSeries, "time")}, and then thins less.`),
    pipe.resentBytes > 0 && note("idle", `${bytes(pipe.resentBytes)} sent more than once.`),
    el("dl", { class: "clauses" }, clauses),
  );
}

/** @param {Status} status */
function noPipes(status) {
  return card(
    "No pipes yet",
    el("p", {}, `${plural(status.unclaimedPoints, "point")} kept for the first one. Create it with shunt sql:`),
    el("pre", {}, "CREATE PIPE p WITH SINK ('node-urls'='10.0.0.1:6667')"),
  );
}

/** @param {Status} status */
function health(status) {
  const failing = status.pipes.filter(isFailing).length;
  const stopped = status.pipes.filter((pipe) => pipe.state === "STOPPED").length;
  if (status.obstacle !== null || failing > 0) {
    return badge("bad", status.obstacle !== null ? "Writers are waiting" : `${plural(failing, "pipe")} failing`);
  }
  const waiting = status.pipes.filter((pipe) => pipe.waitingMs > 0).length;
  if (waiting > 0) {
    return badge("warn", `${plural(waiting, "pipe")} waiting`);
  }
  if (stopped > 0) {
    return badge("warn", `${plural(stopped, "pipe")} stopped`);
  }
  return status.pipes.length > 0 ? badge("good", "Healthy") : badge("idle", "No pipes");
}

/** @param {Status} status */
function render(status) {
  const pipes = [...status.pipes].sort((a, b) => Number(isFailing(b)) - Number(isFailing(a)));
  show(byId("health"), health(status));
  show(
    byId("main"),
    el("h1", {}, "Gateway"),
    tiles([
      ["Points accepted", status.acceptedPoints],
      ["Wanted by no pipe", status.unwantedPoints, status.unwantedPoints > 0 && "warn"],
      ["Pipes", pipes.length],
      ["Client connections", status.connections],
    ]),
    status.obstacle !== null && note("bad", "Writers are waiting: ", status.obstacle),
    status.unwantedDevice !== null &&
      note("warn", "The last points that no pipe wanted were of ", el("code", {}, status.unwantedDevice), "."),
    status.keptPublishes > 0 &&
      note("warn", `Refused MQTT publishes: ${status.keptPublishes}. `, el("code", {}, "SHOW MQTT REJECTS"), " says why."),
    diskCard(status),
    pipes.length > 0 ? pipes.map(pipeCard) : noPipes(status),
  );
}

/** @type {Date | undefined} */
let lastAnswer;

await repeat(PAUSE_MS, async () => {
  const banner = byId("banner");
  try {
    render(await ask("api/status"));
    lastAnswer = new Date();
    banner.hidden = true;
    return true;
  } catch (error) {
    const cause = error instanceof Refusal ? `The gateway says: ${error.message}.` : "The gateway does not answer.";
    show(banner, cause, lastAnswer && ` These figures are from ${lastAnswer.toLocaleTimeString()}.`);
    show(byId("health"), badge("idle", "Unknown"));
    banner.hidden = false;
    return !(error instanceof Refusal && error.status === 401);
  }
});
