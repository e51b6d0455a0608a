// The memory view: a stretch of one buffer, image or array, as a picture, a heat map or a table.

import { h, heading, iconButton, number, pane, patch, segments, withCode } from "./dom.js";
import { link, send } from "./link.js";
import { caption, paintPicture, picture, zoomButtons } from "./picture.js";
import { scaled, valueText } from "./values.js";

const MODES = [["values", "Heat map"], ["accesses", "Accesses"], ["table", "Table"]];
const IMAGE_MODES = [["picture", "Picture"], ...MODES];
let pointedAt = null;
let scrolledTo = null;

const lastWrite = (cell) => () => send("go_to_element_write", cell.index);
const watchButton = (cell) => iconButton("watch", `Stop when ${cell.name} is written`, () => send("watch_element", cell.index));
const facts = (cell) => [
  cell.readers && `read by local id ${cell.readers}`, cell.writers && `written by local id ${cell.writers}`, cell.race && "in a race",
].filter(Boolean);

function table({ cells, marked }) {
  return h("table", {},
    h("thead", {}, h("tr", {}, ["Element", "Value", "Read by", "Written by", ""].map((title) => h("th", {}, title)))),
    h("tbody", {}, cells.map((cell) =>
      h(`tr.${cell.race ? "race" : ""}`, { "aria-current": cell.index === marked },
        h("td", {}, h("code", {}, cell.name), cell.race && h("span.check", {}, "race")),
        h("td", {}, h("button.link", { title: "Go to the write that put this here", onclick: lastWrite(cell) }, h("code", {}, valueText(cell.text)))),
        h("td", {}, cell.readers),
        h("td", {}, cell.writers),
        h("td", {}, watchButton(cell))))));
}

/** Returns as much of a value as fits in so many characters. */
function shortened({ number, text }, room) {
  if (text === "undefined") return "?";
  if (number === null) return text.length > room && /^[({]/.test(text) ? `${text[0]}…${text.at(-1)}` : text;
  const rounded = [4, 3, 2, 1].map((digits) => `${+number.toPrecision(digits)}`.replace(/^(-?)0\./, "$1."));
  return [text, ...rounded, number.toExponential(0).replace("+", "")].find((each) => each.length <= room) ?? "…";
}

function heatMap(memory, mode) {
  const { cells, columns, marked, image } = memory;
  const heats = mode === "values" ? scaled(cells.map((cell) => cell.number)) : scaled([...cells.map((cell) => cell.touches), 0]);
  const room = Math.max(2, ((pane("memory").offsetWidth - 76) / columns - 5) / 6);
  const entry = cells.find((cell) => cell.index === marked) ?? cells[0];
  const draw = (cell, place) => {
    const point = () => {
      pointedAt = cell.name;
      patch(pane("memory").querySelector(".detail"), detail(memory));
    };
    const marks = `${cell.readers ? "R" : ""}${cell.writers ? "W" : ""}`;
    const rowName = (image || memory.hasRows) && cell.name.match(/\(.*\)|(\[\d+\])+/);
    return [
      place % columns === 0 && h("small", {}, rowName ? rowName[0] : number(cell.index)),
      h(`button.element.${cell.race ? "blamed" : ""}.${cell.text === "undefined" ? "unset" : ""}`, {
        "aria-label": [`${cell.name} = ${cell.text}`, ...facts(cell)].join(", "), "aria-current": cell.index === marked,
        tabindex: cell === entry ? 0 : -1, "--heat": heats[place] ?? 0,
        onclick: lastWrite(cell), onmouseenter: point, onfocus: point,
      }, h("i", {}, marks), h("span", {}, mode === "values" ? shortened(cell, room) : cell.touches || "")),
    ];
  };
  return h(`div.heat.${mode}`, { "data-columns": columns, "--columns": columns }, cells.map(draw));
}

function detail({ cells, marked, forgotten, isLogged }) {
  const cell = cells.find(({ name }) => name === pointedAt) ?? cells.find(({ index }) => index === marked);
  const since = forgotten ? `in its latest ${number(forgotten)} accesses` : "since the last barrier";
  if (!cell) return h("span", {}, `Choose an element to go to its last write.${isLogged ? ` R and W mark this group's accesses ${since}.` : ""}`);
  const text = isLogged ? `${facts(cell).join(" · ") || "no access by this group"} (${since})` : "private to the chosen work-item";
  return [
    h("code", { title: cell.text }, cell.name, " = ", valueText(cell.text)),
    h("span", { title: text }, text),
    iconButton("write", `Go to the last write to ${cell.name}`, lastWrite(cell)),
    watchButton(cell),
  ];
}

/** The whole object in one strip, which shows where the group has been. */
function overview({ overview: bins, raced, count, first, cells }) {
  const heats = scaled([...bins, 0]);
  const share = (cells.at(-1).index + 1 - first) / count;
  return h("div.overview", { "aria-hidden": true, "--from": first / count, "--share": share }, bins.map((_, bin) =>
    h(`i.${raced.includes(bin) ? "race" : ""}`, {
      "--heat": heats[bin], onclick: () => send("show_element", Math.floor((bin * count) / bins.length), false),
    })));
}

function choices({ objects, number: chosen, parts, part }) {
  return [
    h("select", { "aria-label": "Buffer or array", value: chosen, onchange: (event) => send("choose_memory", +event.target.value) },
      objects.map(({ number, name, space, type }) => h("option", { value: number }, `${name}: ${space} ${type}`))),
    h("span", {}, parts.length > 1 && h("select", { "aria-label": "Member or lane", value: part, onchange: (event) => send("choose_part", event.target.value) },
      parts.map((suffix) => h("option", { value: suffix }, suffix || "whole")))),
  ];
}

function navigation(memory, mode) {
  const { image, earlier, later } = memory;
  const goTo = ({ target }) => {
    if (target.value.trim()) send("find_element", target.value);
    target.value = "";
  };
  const page = (icon, label, index) => mode !== "picture" && iconButton(icon, label, () => send("show_element", index, false), index === null);
  const placeholder = image ? (image.size[2] > 1 ? "x, y, z" : "x, y") : "index";
  return h("span.pages", {}, (image || earlier !== null || later !== null) && [
    page("left", "Earlier elements", earlier),
    h("input", { placeholder, "aria-label": image ? "Go to pixel" : "Go to element", autocomplete: "off", onchange: goTo }),
    page("right", "Later elements", later),
    mode === "picture" && zoomButtons(memory),
  ]);
}

export function drawMemory({ memory }, view) {
  if (!memory) return patch(pane("memory"), heading("Memory"), h("p.nothing", {}, "This launch has no buffers and no local memory."));
  const { first, count, cells, marked, image, outside, remark } = memory;
  const [setting, modes] = image ? ["image", IMAGE_MODES] : ["memory", MODES];
  const mode = localStorage[setting] ?? modes[0][0];
  const chooseMode = (chosen) => {
    localStorage[setting] = chosen;
    link.redraw();
  };
  const place = `${view.launch.number} ${memory.number} ${first} ${marked} ${outside?.text} ${mode}`;
  if (place !== scrolledTo) pointedAt = null;
  const beyond = outside && h("p.outside", { "aria-current": true }, withCode(outside.text));
  patch(pane("memory"),
    heading("Memory", choices(memory), navigation(memory, mode), segments("Memory view", modes, mode, chooseMode)),
    h("div", {},
      (image || remark) && h("p.hint", {}, image ? caption(memory) : withCode(remark)),
      mode === "picture" ? beyond : count > cells.length && overview(memory)),
    h("div.scroll", {}, mode === "picture"
      ? picture(memory)
      : [outside?.isBefore && beyond, mode === "table" ? table(memory) : heatMap(memory, mode), !outside?.isBefore && beyond]),
    h("p.detail", {}, mode === "picture" && marked === null ? "Choose a pixel to see its value. Drag to move, and scroll to zoom." : detail(memory)));
  if (mode === "picture") paintPicture(pane("memory").querySelector(".picture"), memory, view);
  if (place !== scrolledTo) {
    pane("memory").querySelector(".scroll").scrollTop = 0;
    pane("memory").querySelector(".scroll [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }
  scrolledTo = place;
}

new ResizeObserver(() => requestAnimationFrame(link.redraw)).observe(pane("dock"));
