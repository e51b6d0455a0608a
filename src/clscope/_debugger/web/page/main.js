// Draws each view that arrives. The page keeps nothing of its own but how it is laid out.

import { drawBreakpoints } from "./breakpoints.js";
import { drawControls, drawHeader, drawStatus } from "./controls.js";
import { h, pane, patch } from "./dom.js";
import { drawFindings } from "./findings.js";
import { drawGroups, drawItems, drawPaths } from "./grids.js";
import "./layout.js";
import { connect, link, send, updateBusy } from "./link.js";
import { drawMemory } from "./memory.js";
import { drawSource, drawStop } from "./source.js";
import { drawStack, drawValues } from "./values.js";

// What draws each pane, by the pane's id. The second set needs a launch.
const FRAME = { tabs: drawHeader, controls: drawControls, status: drawStatus, stop: drawStop, findings: drawFindings };
const PANES = {
  groups: drawGroups, items: drawItems, paths: drawPaths, source: drawSource,
  values: drawValues, stack: drawStack, breakpoints: drawBreakpoints, memory: drawMemory,
};

/** Draws a pane. If that fails, here or in the debugger, the pane says so and the others go on. */
function drawApart(id, draw, problem) {
  try {
    if (!problem) return draw();
  } catch (error) {
    console.error(error);
    problem = `This pane cannot be drawn, which is a bug in clscope: ${error}`;
  }
  patch(pane(id), h("p.failure", { role: "alert" }, problem));
}

link.redraw = () => {
  const { view } = link;
  if (!view) return;
  const { launch, running } = view;
  document.body.classList.toggle("empty", !launch);
  document.body.classList.toggle("running", view.busy || Boolean(running && !running.isLookingBack));
  document.title = launch ? `${launch.kernel} · clscope` : "clscope";
  for (const [id, draw] of Object.entries(FRAME)) drawApart(id, () => draw(view));
  for (const [id, draw] of launch ? Object.entries(PANES) : []) drawApart(id, () => draw(launch, view), launch.problems[id]);
  updateBusy();
};

connect();

for (const [id, command] of [["find", "find_item"], ["ask", "add_expression"], ["launch", "find_launch"]]) {
  pane(id).onsubmit = (event) => {
    event.preventDefault();
    const input = event.target.elements[0];
    if (input.value.trim()) send(command, input.value);
    input.value = "";
  };
}
