// The list of breakpoints, with their conditions, and of watchpoints.

import { baseName, h, heading, icon, iconButton, pane, patch, withCode } from "./dom.js";
import { send } from "./link.js";

const remove = (number, what) => iconButton("close", `Delete ${what}`, () => send("delete_breakpoint", number));

function breakpointRow({ number, file, line, function: name, condition, problem, note }, isHere) {
  const where = [`line ${line}`, name && h("small", {}, ` ${name}`)];
  return h("div", {},
    h(`div.row.${isHere ? "" : "elsewhere"}`, {}, h("span.dot"),
      isHere
        ? h("button.where", { title: file, onclick: () => send("show_line", file, line) }, where)
        : h("span.where", { title: `In another program, in ${baseName(file)}` }, where),
      h("input", {
        value: condition, placeholder: "condition", spellcheck: "false", "aria-label": `Condition on line ${line}`,
        "aria-invalid": Boolean(problem), onchange: (event) => send("set_condition", number, event.target.value),
      }),
      remove(number, `the breakpoint on line ${line}`)),
    problem && h("p.problem", {}, withCode(problem)),
    note && h("p.hint", {}, withCode(note)));
}

export function drawBreakpoints({ breakpoints, elsewhere, watchpoints }) {
  const rows = [
    ...breakpoints.map((each) => breakpointRow(each, true)),
    ...elsewhere.map((each) => breakpointRow(each, false)),
    ...watchpoints.map(({ number, text }) =>
      h("div.row", {}, icon("watch"), h("code.what", {}, text), remove(number, `the watchpoint on ${text}`))),
  ];
  patch(pane("breakpoints"), heading("Breakpoints"),
    h("div.scroll", {}, rows.length ? rows : h("p.hint", {}, "Choose a line number to set one.")));
}
