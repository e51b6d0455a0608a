// The memory view: a stretch of one buffer or local array, as a table or as a heat map.

import { h, heading, iconButton, number, pane, patch, segments } from "./dom.js";
import { link, send } from "./link.js";
import { scaled, valueText } from "./values.js";

const MODES = [["values", "Heat map"], ["accesses", "Accesses"], ["table", "Table"]];
let pointedAt = null;
let scrolledTo = null;

const lastWrite = (index) => () => send("go_to_element_write", index);
const watchButton = (cell, index) => iconButton("watch", `Stop when ${cell.name} is written`, () => send("watch_element", index));
const facts = (cell) => [cell.readers && `read by local id ${cell.readers}`, cell.writers && `written by local id ${cell.writers}`, cell.race && "in a race"].filter(Boolean);

function table({ cells, first, marked }) {
  return h("table", {},
    h("thead", {}, h("tr", {}, ["Element", "Value", "Read by", "Written by", ""].map((title) => h("th", {}, title)))),
    h("tbody", {}, cells.map((cell, place) =>
      h(`tr.${cell.race ? "race" : ""}`, { "aria-current": first + place === marked },
        h("td", {}, h("code", {}, cell.name), cell.race && h("span.check", {}, "race")),
        h("td", {}, h("button.link", { title: "Go to the write that put this here", onclick: lastWrite(first + place) }, h("code", {}, valueText(cell.text)))),
        h("td", {}, cell.readers),
        h("td", {}, cell.writers),
        h("td", {}, watchButton(cell, first + place))))));
}

/** Returns as much of a value as fits in so many characters. */
function shortened({ number, text }, room) {
  if (text === "undefined") return "?";
  if (number === null || text.startsWith("(")) return text;
  const rounded = [4, 3, 2, 1].map((digits) => `${+number.toPrecision(digits)}`.replace(/^(-?)0\./, "$1."));
  return [text, ...rounded, number.toExponential(0).replace("+", "")].find((each) => each.length <= room) ?? "…";
}

function heatMap(memory, mode) {
  const { cells, first, columns, marked } = memory;
  const heats = mode === "values" ? scaled(cells.map((cell) => cell.number)) : scaled([...cells.map((cell) => cell.touches), 0]);
  const room = Math.max(2, ((pane("memory").offsetWidth - 76) / columns - 5) / 6);
  const entry = marked >= first && marked < first + cells.length ? marked : first;
  const draw = (cell, place) => {
    const point = () => {
      pointedAt = cell.name;
      patch(pane("memory").querySelector(".detail"), detail(memory));
    };
    const marks = `${cell.readers ? "R" : ""}${cell.writers ? "W" : ""}`;
    return [
      place % columns === 0 && h("small", {}, number(first + place)),
      h(`button.element.${cell.race ? "blamed" : ""}.${cell.text === "undefined" ? "unset" : ""}`, {
        "aria-label": [`${cell.name} = ${cell.text}`, ...facts(cell)].join(", "), "aria-current": first + place === marked,
        tabindex: first + place === entry ? 0 : -1, "--heat": heats[place] ?? 0,
        onclick: lastWrite(first + place), onmouseenter: point, onfocus: point,
      }, h("i", {}, marks), h("span", {}, mode === "values" ? shortened(cell, room) : cell.touches || "")),
    ];
  };
  return h(`div.heat.${mode}`, { "data-columns": columns, "--columns": columns }, cells.map(draw));
}

function detail({ cells, first, marked, forgotten }) {
  const cell = cells.find(({ name }) => name === pointedAt) ?? cells[(marked ?? -1) - first];
  const since = forgotten ? `in the latest ${number(forgotten)} accesses` : "since the last barrier";
  if (!cell) return h("span", {}, `Who read and wrote each element ${since}. Choose one to go to its last write.`);
  return [
    h("code", {}, cell.name, " = ", valueText(cell.text)),
    h("span", {}, facts(cell).join(" · ") || "untouched", ` (${since})`),
  ];
}

/** The whole object in one strip, which shows where the group has been. */
function overview({ overview: bins, raced, count, first, cells }) {
  const heats = scaled([...bins, 0]);
  return h("div.overview", { "aria-hidden": true, "--from": first / count, "--share": cells.length / count }, bins.map((_, bin) =>
    h(`i.${raced.includes(bin) ? "race" : ""}`, {
      "--heat": heats[bin], onclick: () => send("show_element", Math.floor((bin * count) / bins.length), false),
    })));
}

export function drawMemory({ memory }) {
  if (!memory) return patch(pane("memory"), heading("Memory"), h("p.nothing", {}, "This launch has no buffers and no local memory."));
  const { objects, first, count, cells, marked } = memory;
  const mode = localStorage.memory ?? "values";
  const chooseMode = (chosen) => {
    localStorage.memory = chosen;
    link.redraw();
  };
  const goTo = ({ target }) => {
    if (target.value) send("show_element", Math.floor(target.value), true);
    target.value = "";
  };
  const place = `${memory.number} ${first} ${marked} ${mode}`;
  if (place !== scrolledTo) pointedAt = null;
  patch(pane("memory"),
    heading("Memory",
      h("select", { "aria-label": "Buffer or array", value: memory.number, onchange: (event) => send("choose_memory", +event.target.value) },
        objects.map(({ number, name, space, type }) => h("option", { value: number }, `${name}: ${space} ${type}`))),
      count > cells.length && h("span.pages", {},
        iconButton("left", "Earlier elements", () => send("show_element", first - 1, false), first === 0),
        h("input", { type: "number", min: 0, placeholder: number(first), "aria-label": "Go to element", onchange: goTo }),
        iconButton("right", "Later elements", () => send("show_element", first + cells.length, false), first + cells.length === count)),
      segments("Memory view", MODES, mode, chooseMode)),
    h("div", {}, count > cells.length && overview(memory)),
    h("div.scroll", {}, mode === "table" ? table(memory) : heatMap(memory, mode)),
    h("p.detail", {}, detail(memory)));
  if (place !== scrolledTo) {
    pane("memory").querySelector(".scroll").scrollTop = 0;
    pane("memory").querySelector(".scroll [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }
  scrolledTo = place;
}
