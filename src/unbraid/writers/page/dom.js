// Small helpers. Chat only ever enters the document as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function button(label, act) {
  const node = Object.assign(element("button", "", label), { type: "button" });
  node.addEventListener("click", act);
  return node;
}

function fill(id, rows) {
  byId(id).replaceChildren(...(rows.length ? rows : [element("li", "none", "None here.")]));
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const number = new Intl.NumberFormat("en").format;
const nounFor = (count, noun) => (count === 1 ? noun : `${noun}s`);
const plural = (count, noun) => `${number(count)} ${nounFor(count, noun)}`;
const percent = (share) => `${Math.round(share * 100)}%`;

/** Shorten a label, and drop direction overrides, which channels and ids still hold. */
function excerpt(text, length) {
  const start = text.slice(0, length).replace(/[\u202a-\u202e\u2066-\u2069]/g, "");
  return text.length > length ? `${start}…` : start;
}

/** Return the value under `key`, first storing `make()` there if there is none. */
function ensure(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

/** Return the number of each distinct value, as `[value, count]` with the commonest first. */
function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

/** Read what the browser remembers under `key`, after writing any `value` there. It may refuse both. */
function remembered(key, value) {
  try {
    if (value === null) localStorage.removeItem(`unbraid ${key}`);
    else if (value !== undefined) localStorage.setItem(`unbraid ${key}`, JSON.stringify(value));
    return JSON.parse(localStorage.getItem(`unbraid ${key}`));
  } catch {
    return null;
  }
}

function rememberedKeys() {
  try {
    return Object.keys(localStorage).flatMap((key) => key.match(/(?<=^unbraid ).*/) ?? []);
  } catch {
    return [];
  }
}
