// Building pages. Strings only ever become text nodes or attribute values, so no name can turn into markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  for (const child of children.flat(2)) {
    if (child !== false && child !== null && child !== undefined) {
      element.append(typeof child === "number" ? count(child) : child);
    }
  }
  return element;
}

/**
 * An HTML element. A child that is a number is shown as a count.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) {
      old.removeAttribute(name);
    }
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) {
      old.setAttribute(name, value);
    }
  }
  if (old instanceof HTMLInputElement && fresh instanceof HTMLInputElement) {
    old.checked = fresh.checked;
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchChildren(old, fresh) {
  let at = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    const next = at?.nextSibling ?? null;
    if (at === null) {
      old.append(node);
    } else if (at.nodeName !== node.nodeName) {
      at.replaceWith(node);
    } else if (at instanceof Element && node instanceof Element) {
      patchAttributes(at, node);
      patchChildren(at, node);
    } else if (at.nodeValue !== node.nodeValue) {
      at.nodeValue = node.nodeValue;
    }
    at = next;
  }
  while (at !== null) {
    const next = at.nextSibling;
    at.remove();
    at = next;
  }
}

/**
 * What a link or a control stands for, wherever it is on the page.
 * @param {Element} element
 */
function identity(element) {
  return JSON.stringify([element.nodeName, ...["href", "name", "value"].map((name) => element.getAttribute(name))]);
}

/**
 * Gives a container these children by changing only what differs, so that selection and scrolling outlast a live
 * update. The keyboard's focus follows its link or control, or goes to the container if that is gone. Listeners on the
 * new nodes may be dropped: put them on the container.
 * @param {HTMLElement} container
 * @param {...Child} children
 */
export function show(container, ...children) {
  const focused = document.activeElement;
  const wanted = focused !== null && focused !== container && container.contains(focused) && identity(focused);
  patchChildren(container, el("div", {}, ...children));
  if (wanted && (!container.contains(focused) || identity(focused) !== wanted)) {
    const same = [...container.querySelectorAll(focused.localName)].find((each) => identity(each) === wanted);
    container.tabIndex = -1;
    (same instanceof HTMLElement ? same : container).focus({ preventScroll: true });
  }
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

const counts = new Intl.NumberFormat("en-US");

/** @param {number} value */
export function count(value) {
  return counts.format(value);
}

/**
 * "1 segment", "2 segments".
 * @param {number} value
 * @param {string} noun
 */
export function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${count(Math.round((size / 1024 ** power) * 10) / 10)} ${units[power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 120 ? `${whole} s` : whole < 7200 ? `${Math.round(whole / 60)} min` : `${Math.round(whole / 3600)} h`;
}

/**
 * "2024-01-31 12:00:00", in UTC as are the times in the daemon's own sentences.
 * @param {number} ms
 */
export function utc(ms) {
  const date = new Date(ms);
  return Number.isNaN(date.getTime()) ? `${ms} ms` : date.toISOString().slice(0, -".000Z".length).replace("T", " ");
}

/** @typedef {"good" | "warn" | "bad" | "idle"} Tone */

/**
 * A state, told by its word and a sign as well as by colour.
 * @param {Tone} tone
 * @param {string} text
 */
export function badge(tone, text) {
  const sign = { good: "✓", warn: "▲", bad: "✕", idle: "–" }[tone];
  return el("span", { class: `badge ${tone}` }, el("span", { "aria-hidden": "true" }, sign), text);
}

/**
 * A table that scrolls sideways if it must. A heading that starts with ">" is that of a column of numbers.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function grid(headings, rows) {
  const classes = headings.map((heading) => (heading.startsWith(">") ? "number" : undefined));
  const labels = headings.map((heading) => heading.replace(/^>/, ""));
  const head = labels.map((label, i) => el("th", { scope: "col", class: classes[i] }, label));
  const cells = (/** @type {Child[]} */ row) =>
    row.map((cell, i) => el("td", { class: classes[i], "data-label": labels[i] }, cell));
  const body = rows.map((row) => el("tr", {}, cells(row)));
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body)));
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return el("section", { class: "card" }, el("h2", {}, title), ...children);
}

/**
 * A row of large figures.
 * @param {[label: string, value: Leaf, tone?: Tone | false][]} figures
 */
export function tiles(figures) {
  const each = figures.map(([label, value, tone]) =>
    el("div", { class: tone }, el("dt", {}, label), el("dd", {}, value)),
  );
  return el("dl", { class: "tiles" }, each);
}
