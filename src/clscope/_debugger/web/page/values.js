// The right column: values, and the call stack.

import { baseName, counted, h, heading, icon, iconButton, pane, patch, withCode } from "./dom.js";
import { letter } from "./grids.js";
import { send } from "./link.js";

/** A value with its undefined parts set apart. */
export const valueText = (text) =>
  text.split(/((?:partly )?undefined|out of bounds)/).map((part, place) => (place % 2 ? h("em.undefined", {}, part) : part));

/** Returns where each number lies between the least and the greatest, from 0 to 1. */
export function scaled(numbers) {
  const known = numbers.filter((each) => each !== null);
  const [low, high] = [Math.min(...known) / 2, Math.max(...known) / 2];
  return numbers.map((each) => (each === null ? null : high > low ? (each / 2 - low) / (high - low) : 0));
}

const bars = (numbers) =>
  h("span.bars", { "aria-hidden": true }, scaled(numbers).map((share) => h("i", { "--share": share ?? -1 })));

function valueRow(row, canRemove) {
  const { expression } = row;
  const name = [h("code", { title: row.declared ? `Declared on line ${row.declared}` : null }, row.name)];
  return h("div.value", { role: "group", "aria-label": expression, "--depth": row.depth },
    "open" in row
      ? h("button.name", { "aria-expanded": row.open, onclick: () => send("toggle_value", expression) }, icon("right"), name)
      : h("span.name", {}, name),
    row.error ? h("span.text.problem", {}, withCode(row.error)) : h("code.text", { title: row.text }, valueText(row.text)),
    h("span.type", { title: row.type }, row.type),
    h("span.actions", {},
      row.inMemory && iconButton("write", `Go to the last write to ${expression}`, () => send("go_to_write", expression)),
      row.inMemory && iconButton("watch", `Stop when ${expression} is written`, () => send("watch", expression)),
      canRemove && !row.depth && iconButton("close", `Remove ${expression}`, () => send("remove_expression", expression))),
    row.class && h(`span.class.${row.class}`, {}, row.class),
    row.detail && h("span.spread", {}, h("span", {}, row.detail), row.bars && bars(row.bars)));
}

let expressionsShown = Infinity;

export function drawValues(launch) {
  const { across, onPath, variables, expressions } = launch.values;
  const path = letter({ number: launch.itemPaths[launch.item] });
  patch(pane("values"),
    heading("Values", h("small", {}, `of ${launch.itemName}`)),
    across > 1 && h("p.hint", {}, `Classed across ${counted(across, "work-item")} ${onPath ? `on path ${path}` : "of the group"}`),
    h("div.scroll", {},
      variables.map((row) => valueRow(row, false)),
      h("div.expressions", {}, expressions.map((row) => valueRow(row, true)))));
  const added = pane("values").querySelectorAll(".expressions .value");
  const count = expressions.filter((row) => !row.depth).length;
  if (count > expressionsShown) added[added.length - 1].scrollIntoView({ block: "nearest" });
  expressionsShown = count;
}

export function drawStack(launch) {
  patch(pane("stack"), heading("Call stack"), launch.frames.map((frame, place) =>
    h("button.row", { "aria-current": place === launch.frame, onclick: () => send("choose_frame", place) },
      h("code.what", {}, frame.function), h("span.count", {}, `${baseName(frame.file)}:${frame.line}`))));
}
