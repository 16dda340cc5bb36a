// Chooses the view from the address, and keeps it current.

import { ask, Refusal, repeat, token } from "./api.js";
import { auditView } from "./audit.js";
import { doctorView } from "./doctor.js";
import { badge, byId, duration, show } from "./dom.js";
import { moveFold, resetFolds } from "./folds.js";
import { tokenForm } from "./login.js";
import { planView } from "./plan.js";
import { queryView } from "./query.js";
import { reservationsView } from "./reservations.js";
import { segmentsView } from "./segments.js";
import { serversView } from "./servers.js";
import { copySnippet } from "./snippet.js";
import { tableView } from "./table.js";
import { tablesView } from "./tables.js";

const POLL_MS = 1000;
const REDRAW_MS = 5000; // even with no change, because charts and now() move with the clock

/** @type {Record<string, [make: (params: URLSearchParams) => import("./view.js").View, tab: string]>} */
const views = {
  "#/doctor": [doctorView, "#/doctor"],
  "#/tables": [tablesView, "#/tables"],
  "#/table": [tableView, "#/tables"],
  "#/segments": [segmentsView, "#/tables"],
  "#/servers": [serversView, "#/servers"],
  "#/query": [queryView, "#/query"],
  "#/audit": [auditView, "#/audit"],
  "#/plan": [planView, "#/plan"],
  "#/guard": [reservationsView, "#/guard"],
};

/** @type {import("./view.js").View} */
let view;
let drawn = { state: "", atMs: 0 };
let heardMs = Date.now();
let locked = false;

function open() {
  const [, path, search] = /^([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [make, tab] = views[path] ?? views["#/doctor"];
  resetFolds();
  view = make(new URLSearchParams(search));
  document.title = `${view.title} · shunt`;
  byId("view").replaceChildren(...view.nodes);
  for (const link of document.querySelectorAll("nav a")) {
    if (link.getAttribute("href") === tab) {
      link.setAttribute("aria-current", "page");
    } else {
      link.removeAttribute("aria-current");
    }
  }
}

/**
 * @param {HTMLElement} state a badge
 * @param {string} [warning] why what is shown cannot be trusted
 */
function showFreshness(state, warning = "") {
  show(byId("freshness"), state);
  show(byId("banner"), warning);
  byId("banner").hidden = warning === "";
  byId("view").classList.toggle("stale", warning !== "");
}

/** @param {{stale: boolean, live: boolean, ageSeconds: number, cause: string | null}} source */
function showSource({ stale, live, ageSeconds, cause }) {
  if (stale) {
    showFreshness(badge("bad", "stale"), `Stale: this is the cluster as it was ${duration(ageSeconds)} ago. ${cause}`);
  } else {
    showFreshness(live ? badge("good", "live") : badge("idle", "saved copy"));
  }
}

function lock() {
  locked = true;
  showFreshness(badge("idle", "locked"));
  byId("sign-out").hidden = true;
  byId("view").replaceChildren(tokenForm());
  byId("token").focus();
}

function refresh() {
  return Promise.all(view.panels.map((panel) => panel.refresh()));
}

async function poll() {
  try {
    const now = await ask("api/v1/view");
    heardMs = Date.now();
    showSource(now);
    const state = `${now.snapshot} ${now.stale}`;
    if (state !== drawn.state || heardMs - drawn.atMs > REDRAW_MS) {
      drawn = { state, atMs: heardMs };
      await refresh();
    }
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      lock();
      return false;
    }
    const silence = `Stale: the daemon has not answered for ${duration((Date.now() - heardMs) / 1000)}.`;
    showFreshness(badge("bad", "stale"), error instanceof Refusal ? error.message : silence);
    view.panels.forEach((panel) => panel.lose());
    drawn.state = "";
  }
  return true;
}

addEventListener("hashchange", () => {
  if (!locked) {
    open();
    byId("view").focus({ preventScroll: true });
    scrollTo(0, 0);
    refresh();
  }
});
byId("view").addEventListener("click", ({ target }) => moveFold(target) && refresh());
byId("view").addEventListener("click", ({ target }) => copySnippet(target));
byId("sign-out").hidden = token.get() === null;
byId("sign-out").addEventListener("click", () => (token.forget(), location.reload()));
token.watch(() => location.reload());
open();
repeat(POLL_MS, poll);
