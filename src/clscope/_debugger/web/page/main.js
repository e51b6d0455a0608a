// Draws each view that arrives. The page keeps nothing of its own but how it is laid out.

import { drawControls, drawHeader, drawStatus } from "./controls.js";
import { pane } from "./dom.js";
import { drawFindings } from "./findings.js";
import { drawGroups, drawItems, drawPaths } from "./grids.js";
import "./layout.js";
import { connect, link, send, updateBusy } from "./link.js";
import { drawMemory } from "./memory.js";
import { drawSource, drawStop } from "./source.js";
import { drawBreakpoints, drawStack, drawValues } from "./values.js";

const PANES = [drawGroups, drawItems, drawPaths, drawSource, drawValues, drawStack, drawBreakpoints, drawMemory];

link.redraw = () => {
  const { view } = link;
  if (!view) return;
  document.body.classList.toggle("empty", !view.launch);
  document.body.classList.toggle("running", view.busy);
  document.title = view.launch ? `${view.launch.kernel} · clscope` : "clscope";
  for (const draw of [drawHeader, drawControls, drawStatus, drawStop, drawFindings]) draw(view);
  for (const draw of view.launch ? PANES : []) draw(view.launch, view);
  updateBusy();
};

// When the program is run again, it gets the breakpoints and expressions of the run before.
let previousLaunch = null;

connect((previous) => {
  const { run, launch } = link.view;
  if (previous?.launch && previous.run !== run) previousLaunch = previous.launch;
  if (previousLaunch && launch?.kernel === previousLaunch.kernel) {
    for (const { file, line, condition } of previousLaunch.breakpoints) send("set_breakpoint", file, line, condition);
    for (const row of previousLaunch.values.expressions) if (!row.depth) send("add_expression", row.expression);
    previousLaunch = null;
  }
  link.redraw();
});

for (const [id, command] of [["find", "find_item"], ["ask", "add_expression"]]) {
  pane(id).onsubmit = (event) => {
    event.preventDefault();
    const input = event.target.elements[0];
    if (input.value.trim()) send(command, input.value);
    input.value = "";
  };
}
