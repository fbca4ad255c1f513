// Building the page. Whatever comes from the server goes in as text, never as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * Leaves unchanged text alone, so that a selection survives and a screen reader stays quiet.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Replaces the children that differ, for the same reason.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent, children) {
  children.forEach((child, place) => {
    const old = parent.children[place];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.children[children.length].remove();
}

/**
 * @param {Element} list
 * @param {Record<string, string>} facts
 */
export function showFacts(list, facts) {
  setChildren(list, Object.entries(facts).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

/**
 * @param {Element} body
 * @param {(Node | string)[][]} rows
 * @param {string} ifEmpty
 */
export function showRows(body, rows, ifEmpty) {
  const colspan = String(/** @type {Element} */ (body.parentNode).querySelectorAll("th").length);
  setChildren(body, rows.length > 0
    ? rows.map((row) => element("tr", {}, ...row.map((cell) => element("td", {}, cell))))
    : [element("tr", {}, element("td", { colspan }, ifEmpty))]);
}
