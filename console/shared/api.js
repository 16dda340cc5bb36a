// Asking the daemon. Paths are relative, so a page also works behind a proxy that adds a prefix.

// Daemons behind one proxy share an origin, and each has its own token.
const TOKEN_KEY = `shunt-token ${location.pathname}`;
const TIMEOUT_MS = 10000;

/** An error whose message is fit for the user. */
export class Complaint extends Error {}

/** The daemon answered, and said no. Any other complaint from ask() means that it did not answer. */
export class Refusal extends Complaint {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The token that every tab sends. It is kept in the browser until it is forgotten. */
export const token = {
  get: () => localStorage.getItem(TOKEN_KEY),
  keep: (/** @type {string} */ value) => localStorage.setItem(TOKEN_KEY, value),
  forget: () => localStorage.removeItem(TOKEN_KEY),
  /** @param {() => void} listener called when another tab changes it */
  watch: (listener) => addEventListener("storage", ({ key }) => (key === TOKEN_KEY || key === null) && listener()),
};

/**
 * @param {Response} response
 * @param {string} text its body
 */
function readAnswer({ ok, status, statusText }, text) {
  let answer;
  try {
    answer = JSON.parse(text);
  } catch {
    throw status === 413
      ? new Refusal(status, "That is more than the daemon takes in one request. Its --max-body-bytes sets the limit.")
      : new Complaint(`The answer was HTTP ${status}, and not the daemon's own. A proxy may have sent it.`);
  }
  if (!ok) {
    throw new Refusal(status, answer?.error ?? statusText);
  }
  return answer;
}

/**
 * Gets JSON; with a body, posts it.
 * @param {string} path
 * @param {string | Blob} [body]
 * @param {{bearer?: string | null, timeoutMs?: number}} [options]
 * @returns {Promise<any>}
 */
export async function ask(path, body, options = {}) {
  const { bearer = token.get(), timeoutMs = TIMEOUT_MS } = options;
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutMs);
  let response;
  let text;
  try {
    response = await fetch(path, {
      method: body === undefined ? "GET" : "POST",
      body,
      headers: bearer === null ? {} : { Authorization: `Bearer ${bearer}` },
      signal: abort.signal,
    });
    text = await response.text();
  } catch {
    throw new Complaint(
      abort.signal.aborted ? `The daemon did not answer within ${timeoutMs / 1000} s.` : "The daemon does not answer.",
    );
  } finally {
    clearTimeout(timer);
  }
  return readAnswer(response, text);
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
