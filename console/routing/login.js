// Asking for the daemon's token. Only one that the daemon has accepted is kept, so a bad one cannot lock the page out.

import { ask, Complaint, Refusal, token } from "./api.js";
import { el, show } from "./dom.js";
import { note } from "./view.js";

const LONGEST_SAFE_HEADER = 4096; // any proxy takes this much

/**
 * @param {string} candidate
 * @returns {Promise<string | null>} why it is no good
 */
async function check(candidate) {
  if (!/^[ -~]+$/.test(candidate)) {
    return "A token has only ASCII letters, digits and signs.";
  }
  try {
    await ask("api/v1/view", undefined, { bearer: candidate });
    return null;
  } catch (error) {
    if (error instanceof Refusal) {
      return error.status === 401 ? "That token was refused." : null; // a daemon that is still loading says 503
    }
    if (!(error instanceof Complaint)) {
      throw error;
    }
    return candidate.length > LONGEST_SAFE_HEADER ? "That is too long to be sent as a token." : error.message;
  }
}

/** The form to show after a 401. */
export function tokenForm() {
  const input = el("input", { type: "password", id: "token", required: true, autocomplete: "off" });
  const outcome = el("div", { role: "alert" }, token.get() !== null && note("bad", "The saved token was refused."));
  const form = el(
    "form",
    { class: "card" },
    el("h1", {}, "This daemon wants its token"),
    el("div", { class: "controls" }, el("label", { class: "grow" }, "Token", input), el("button", {}, "Continue")),
    outcome,
    el("p", { class: "dim" }, "It is in the daemon's --token-file. This browser keeps it until you sign out."),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const candidate = input.value.trim();
    const fault = await check(candidate);
    if (fault === null) {
      token.keep(candidate);
      location.reload();
    } else {
      show(outcome, note("bad", fault));
      input.value = "";
    }
  });
  return form;
}
