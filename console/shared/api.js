// Asking the daemon. Paths are relative, so a page also works behind a proxy that adds a prefix.

import { el } from "./dom.js";

const TOKEN_KEY = "shunt-token";
const TIMEOUT_MS = 10000;

/** The daemon answered, and said no. Any other error means that it did not answer. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Gets JSON; with a body, posts it.
 * @param {string} path
 * @param {string} [body]
 * @returns {Promise<any>}
 */
export async function ask(path, body) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(path, {
      method: body === undefined ? "GET" : "POST",
      body,
      headers: token === null ? {} : { Authorization: `Bearer ${token}` },
      signal: abort.signal,
    });
    const answer = await response.json();
    if (!response.ok) {
      throw new Refusal(response.status, answer.error ?? response.statusText);
    }
    return answer;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * A form to show after a 401. The token is kept until the tab closes.
 * @returns {HTMLFormElement}
 */
export function tokenForm() {
  const input = el("input", { type: "password", id: "token", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const known = sessionStorage.getItem(TOKEN_KEY) !== null;
  const form = el(
    "form",
    { class: "card" },
    el("h1", {}, known ? "That token was refused" : "This daemon wants its token"),
    el("div", { class: "controls" }, el("label", { class: "grow" }, "Token", input), el("button", {}, "Continue")),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem(TOKEN_KEY, input.value.trim());
    location.reload();
  });
  return form;
}

/**
 * Runs a step now, and again `pauseMs` after each time that it ends, for as long as it returns true. It rests while
 * the tab is hidden.
 * @param {number} pauseMs
 * @param {() => Promise<boolean>} step
 */
export async function repeat(pauseMs, step) {
  while (await step()) {
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}
