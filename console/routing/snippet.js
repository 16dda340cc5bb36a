// Text that is meant to be pasted elsewhere: a command, a filter or a piece of config.

import { el } from "./dom.js";

/**
 * @param {string} label
 * @param {string} text
 */
export function snippet(label, text) {
  const copy = el("button", { type: "button", class: "plain", name: "copy", value: text }, "Copy");
  return el("div", { class: "snippet" }, el("p", { class: "small dim" }, label), copy, el("pre", {}, text));
}

/**
 * Without HTTPS a browser gives no clipboard, except on loopback. The text is then left selected.
 * @param {EventTarget | null} target of a click
 */
export async function copySnippet(target) {
  if (!(target instanceof HTMLButtonElement) || target.name !== "copy" || target.nextElementSibling === null) {
    return;
  }
  getSelection()?.selectAllChildren(target.nextElementSibling);
  try {
    await navigator.clipboard.writeText(target.value);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Selected: now copy it";
  }
}
