// A small virtual DOM: `h` describes elements, and `patch` makes the page match. Strings never become markup.

const SVG = "http://www.w3.org/2000/svg";

/** Describes an element: `h("p.note", {title}, ...children)`. What is null or false is left out. */
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  return { tag, attributes: { class: classes.join(" ").trim() || null, ...attributes }, children };
}

/** Updates the children of an element in place, so that focus, scrolling and half-typed text survive. */
export function patch(parent, ...children) {
  let node = parent.firstChild;
  for (const wanted of children.flat(Infinity).filter((child) => child || child === 0)) {
    if (!node || node.localName !== wanted.tag) {
      const fresh = create(wanted.tag);
      if (node) node.replaceWith(fresh);
      else parent.append(fresh);
      node = fresh;
    }
    if (wanted.tag) update(node, wanted);
    else if (node.data !== `${wanted}`) node.data = wanted;
    node = node.nextSibling;
  }
  while (node?.nextSibling) node.nextSibling.remove();
  node?.remove();
}

function create(tag) {
  if (!tag) return new Text();
  return tag === "svg" || tag === "path" ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(element, { attributes, children }) {
  const before = element.described ?? {};
  for (const key in before) if (!(key in attributes)) set(element, key, null);
  for (const key in attributes) if (attributes[key] !== before[key]) set(element, key, attributes[key]);
  element.described = attributes;
  patch(element, children);
  if ("checked" in attributes) element.checked = attributes.checked;
  if ("value" in attributes && !element.matches("input:focus")) element.value = attributes.value;
}

function set(element, key, value) {
  if (key.startsWith("on")) element[key] = value;
  else if (key.startsWith("--")) element.style.setProperty(key, value ?? "");
  else if (value == null || (value === false && !key.startsWith("aria-"))) element.removeAttribute(key);
  else element.setAttribute(key, value);
}

export const pane = (id) => document.getElementById(id);

export const heading = (title, ...rest) => h("div.heading", {}, h("h2", {}, title), rest);

/** Shows the `quoted` words of a message as code. */
export const withCode = (text) => text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const baseName = (file) => file.split("/").pop();

/** A choice of one among a few, as buttons side by side. */
export const segments = (label, choices, chosen, choose) =>
  h("div.segments", { role: "group", "aria-label": label },
    choices.map(([value, text, title]) =>
      h("button", { "aria-pressed": value === chosen, title, onclick: () => choose(value) }, text)));

const ICONS = {
  resume: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  into: "M8 2v7.5M5 7l3 3 3-3M5 13.5h6",
  over: "M2.5 9a5.5 5.5 0 0 1 10.5-1.5M13.5 4v4h-4M6 12.5h4",
  out: "M8 10V2.5M5 5l3-3 3 3M5 13.5h6",
  back: "M13.5 9A5.5 5.5 0 0 0 3 7.5M2.5 4v4h4M6 12.5h4",
  rewind: "M11 3L3 8l8 5z",
  undo: "M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H6",
  write: "M3 13l.7-3L11 2.7 13.3 5 6 12.3z",
  watch: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 7a1 1 0 0 0 0 2 1 1 0 0 0 0-2",
  close: "M4 4l8 8M12 4l-8 8",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  plus: "M3.5 8h9M8 3.5v9",
  minus: "M3.5 8h9",
  fit: "M3 6V3h3M10 3h3v3M13 10v3h-3M6 13H3v-3",
  theme: "M8 2a6 6 0 0 0 0 12A6 6 0 0 0 8 2zM8 2v12M8 5h5M8 8h6M8 11h5",
  keys: "M2 4h12v8H2zM5 9.5h6M5 6.5h.01M8 6.5h.01M11 6.5h.01",
};

export const icon = (name) => h("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: ICONS[name] }));

export const iconButton = (name, label, onclick, disabled = false) =>
  h("button.icon", { "aria-label": label, title: label, onclick, disabled }, icon(name));
