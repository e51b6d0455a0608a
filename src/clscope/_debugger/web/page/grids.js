// The left column: the launch's groups, the present group's work-items, and their paths.

import { counted, h, heading, number, pane, patch } from "./dom.js";
import { link, send } from "./link.js";

const MOST_CELLS = [[128, 1, 1], [16, 8, 1], [8, 4, 4]]; // for launches of 1, 2 and 3 dimensions
const STATUS = { ready: "", waiting: "at a barrier", ended: "ended" };

export const product = (size) => size[0] * size[1] * size[2];
export const unflatten = (n, [width, height]) => [n % width, Math.floor(n / width) % height, Math.floor(n / width / height)];
const flatten = ([x, y, z], [width, height]) => x + width * (y + height * z);
export const coordinates = (index, dimensions) => (dimensions > 1 ? `(${index.slice(0, dimensions).join(", ")})` : `${index[0]}`);

export const letter = (path) => String.fromCharCode(65 + (path.number % 26));
const pathClasses = (path) => `path${path.number % 8}.${path.status}`;
export const chip = (path, ...more) => h(`span.chip.${pathClasses(path)}`, {}, letter(path), more);

/** Lays out cells in rows along x, with a plane for each z. Long rows wrap. */
function grid(size, cell) {
  const [width, height, depth] = size;
  const wrapped = product(size) > 256 ? 32 : product(size) > 64 ? 16 : 8;
  const columns = height === 1 || width > 32 ? Math.min(width, wrapped) : width;
  const planes = Array.from({ length: depth }, (_, z) =>
    h("div.plane", { "--columns": columns }, Array.from({ length: width * height }, (_, n) => cell(z * width * height + n))));
  const across = depth > 1 && columns <= 8 ? 2 : 1;
  const scale = columns * across <= 8 && product(size) <= 64 ? "large" : columns * across > 16 ? "tiny" : "small";
  return h(`div.grid.${scale}`, { "data-columns": columns, "--across": across }, planes);
}

// The blocks of groups that the user has zoomed into, each with its first group and its size.
let zooms = [];
let zoomedLaunch = null;

function zoomTo(blocks) {
  zooms = blocks;
  link.redraw();
}

document.addEventListener("keydown", (event) => event.key === "Escape" && zooms.length && zoomTo(zooms.slice(0, -1)));

export function drawGroups(launch, view) {
  const { groups, dimensions } = launch;
  if (zoomedLaunch !== `${view.run} ${launch.number}`) [zoomedLaunch, zooms] = [`${view.run} ${launch.number}`, []];
  const { start, size } = zooms.at(-1) ?? { start: [0, 0, 0], size: groups };
  const most = MOST_CELLS[groups.findLastIndex((count, axis) => count > 1 || !axis)];
  const block = size.map((count, axis) => Math.ceil(count / most[axis]));
  const cells = size.map((count, axis) => Math.ceil(count / block[axis]));
  const cellOf = (group) => {
    const index = unflatten(group, groups).map((at, axis) => at - start[axis]);
    return index.every((at, axis) => at >= 0 && at < size[axis]) ? flatten(index.map((at, axis) => Math.floor(at / block[axis])), cells) : -1;
  };
  const [present, blamed] = [cellOf(launch.group), new Set(launch.blamedGroups.map(cellOf))];
  const cell = (n) => {
    const first = unflatten(n, cells).map((at, axis) => start[axis] + at * block[axis]);
    const extent = block.map((count, axis) => Math.min(count, start[axis] + size[axis] - first[axis]));
    const last = first.map((at, axis) => at + extent[axis] - 1);
    const isBlock = product(extent) > 1;
    const isSkipped = launch.stride > 1 && flatten(first, groups) > 0 && flatten(last, groups) < launch.stride;
    const state = n === present ? "present" : isSkipped ? "skipped" : flatten(last, groups) < launch.group ? "done" : "ahead";
    const name = isBlock ? `groups ${coordinates(first, dimensions)} to ${coordinates(last, dimensions)}` : `group ${coordinates(first, dimensions)}`;
    const label = `${name}: ${state === "ahead" ? "not started" : state}${blamed.has(n) ? ", in a finding" : ""}`;
    return h(`button.cell.${state}.${blamed.has(n) ? "blamed" : ""}`, {
      title: label, "aria-label": label, "aria-current": n === present, tabindex: n === Math.max(present, 0) ? 0 : -1,
      "--mix": n === present && !view.busy ? pathColours(launch) : null,
      onclick: () => (isBlock ? zoomTo([...zooms, { start: first, size: extent }]) : send("choose_group", flatten(first, groups))),
    }, product(cells) <= 64 && product(block) === 1 && flatten(first, groups) < 1000 && h("span", {}, flatten(first, groups)));
  };
  const done = launch.group / launch.stride + launch.groupEnded;
  patch(pane("groups"),
    heading("Groups", zooms.length
      ? h("button.link", { onclick: () => zoomTo(zooms.slice(0, -1)) }, "Zoom out")
      : h("small", {}, `${number(done)} of ${number(launch.stride > 1 ? 2 : product(groups))} done`)),
    grid(cells, cell),
    product(block) > 1 && h("p.hint", {}, `A cell is ${counted(product(block), "group")}: choose one to zoom.`),
    launch.undermarked && h("p.hint", {}, "Only a finding's first cases are marked."));
}

/** Returns the colours of the group's paths, each as wide as its share of the work-items. */
function pathColours({ paths, itemPaths }) {
  let sum = 0;
  const share = (count) => `${(100 * (sum += count)) / itemPaths.length}%`;
  return `linear-gradient(90deg, ${paths.map((path) => `var(--path${path.number % 8}) ${share(0)} ${share(path.count)}`)})`;
}

export function drawItems(launch) {
  const { localSize, groupSize, dimensions } = launch;
  const paths = new Map(launch.paths.map((path) => [path.number, path]));
  const [blamed, group] = [new Set(launch.blamedItems), unflatten(launch.group, launch.groups)];
  const cell = (item) => {
    const path = paths.get(launch.itemPaths[item]);
    const local = unflatten(item, groupSize);
    const global = local.map((at, axis) => launch.offset[axis] + group[axis] * localSize[axis] + at);
    const facts = [`path ${letter(path)}`, path.status !== "ended" && `line ${path.line}`, STATUS[path.status], blamed.has(item) && "in a finding"];
    const label = `work-item ${coordinates(global, dimensions)}, local id ${coordinates(local, dimensions)}: ${facts.filter(Boolean).join(", ")}`;
    return h(`button.cell.${pathClasses(path)}.${blamed.has(item) ? "blamed" : ""}`, {
      title: label, "aria-label": label, "aria-current": item === launch.item, tabindex: item === launch.item ? 0 : -1,
      onclick: () => send("choose_item", item),
    }, h("span", {}, item), h("i", {}, letter(path)));
  };
  const key = (classes, text) => h("span", {}, h(`span.cell.${classes}`), text);
  patch(pane("items"),
    heading("Work-items", h("small", {}, `of group ${coordinates(group, dimensions)}`)),
    grid(groupSize, cell),
    h("p.legend", {}, key("waiting", "at a barrier"), key("ended", "ended"), key("blamed", "in a finding")));
}

export function drawPaths(launch) {
  const chosen = launch.itemPaths[launch.item];
  patch(pane("paths"),
    heading("Paths"),
    h("div.shares", { "--mix": pathColours(launch) }),
    launch.paths.map((path) =>
      h("button.row", { "aria-current": path.number === chosen, onclick: () => path.number === chosen || send("choose_item", path.first) },
        chip(path),
        h("span.what", {},
          h("span", {}, path.status === "ended" ? "ended" : [`line ${path.line}`, STATUS[path.status] && `, ${STATUS[path.status]}`]),
          path.status !== "ended" && h("code", {}, path.text)),
        h("span.count", { title: counted(path.count, "work-item") }, number(path.count)))));
}
