// The middle column: why the launch is stopped, and the source with its breakpoints, paths and findings.

import { baseName, counted, h, number, pane, patch, withCode } from "./dom.js";
import { chip } from "./grids.js";
import { link, send } from "./link.js";

const ASK_AGAIN_AFTER = 500; // milliseconds
const REASONS = {
  start: "Start", step: "Step", breakpoint: "Breakpoint", watchpoint: "Watchpoint",
  finding: "Finding", write: "Last write", pause: "Paused", end: "End",
};

function describeRun({ launch, kernel, isInKernel, wanted }) {
  const doing = isInKernel ? `Launch ${launch}, of \`${kernel}\`, is running.` : `The program is running. Its latest launch was ${launch}, of \`${kernel}\`.`;
  if (wanted === null) return doing;
  return `${doing} It stops at ${typeof wanted === "number" ? `launch ${wanted}` : `its next launch${wanted && ` of \`${wanted}\``}`}.`;
}

function describe({ launch, busy, running, program, error, findings }) {
  if (error) return ["error", "Cannot", error];
  if (running?.launch && !running.isLookingBack) return ["", "Running", describeRun(running)];
  if (program === "ended") return ["end", "Ended", "The program has ended."];
  if (busy) return ["", "Running", launch ? `Launch ${launch.number}, of \`${launch.kernel}\`: group ${number(launch.group)}…` : "…"];
  if (!launch) return ["", "Waiting", "The program has not launched a kernel yet."];
  const { reason, text } = launch.stop;
  const { line, function: name } = launch.frames[0];
  const { status } = launch.paths.find((path) => path.number === launch.itemPaths[launch.item]);
  if (reason === "finding") return ["finding", findings[launch.stop.findings[0]]?.check ?? REASONS.finding, text];
  if (reason === "end") return ["end", REASONS.end, `${text}.${launch.held ? " Continue lets the program go on." : ""}`];
  const where = { ready: `is at line ${line} of \`${name}\``, waiting: `waits at the barrier on line ${line}`, ended: "has ended" };
  return [reason, REASONS[reason], text || `${launch.itemName} ${where[status]}`];
}

export function drawStop(view) {
  const [style, title, text] = describe(view);
  const { stop } = style === "finding" ? view.launch : {};
  const hasOther = stop?.side != null && view.findings[stop.findings[0]]?.places.some(({ side }) => side === 1);
  pane("stop").className = style;
  patch(pane("stop"), h("b", {}, title), h("span", {}, withCode(text)),
    hasOther && h("button", { onclick: () => send("go_to_finding", stop.findings[0], 1 - stop.side) }, "Go to the other access"));
}

// Only the lines that carry a mark, or did, are drawn again after a step.
let shown = { key: null, lines: null, marked: [], scrolledTo: null };

async function load(key, { number, file }) {
  const loading = (shown = { key, lines: null, marked: [], scrolledTo: null });
  const lines = await fetch(`source?${new URLSearchParams({ launch: number, file })}`)
    .then((response) => response.ok && response.json()).catch(() => null);
  if (loading !== shown) return;
  if (!lines) {
    if (link.connected) patch(pane("source"), h("p.hint", {}, "The source has not arrived. Asking again…"));
    setTimeout(() => {
      if (loading === shown) shown.key = null;
      if (link.connected) link.redraw();
    }, ASK_AGAIN_AFTER);
    return;
  }
  shown.lines = lines;
  pane("source").replaceChildren();
  patch(pane("source"),
    h("div.lines", {}, lines.map((_, place) => h("div.line", {}, contents(place + 1, file)))),
    !lines.length && h("p.hint", {}, "The program does not carry the text of this file."));
  link.redraw();
}

function contents(line, file, { breakpoint, paths = [], labels = [], span, isCurrent } = {}) {
  const toggle = () => (breakpoint ? send("delete_breakpoint", breakpoint.number) : send("set_breakpoint", file, line, ""));
  return [
    h(`button.gutter.${breakpoint?.condition ? "conditional" : ""}`, {
      "aria-label": `Breakpoint on line ${line}`, "aria-pressed": Boolean(breakpoint), title: breakpoint?.condition || null,
      tabindex: isCurrent || line === 1 ? 0 : -1, onclick: toggle,
    }, line),
    h("span.who", {}, paths.slice(0, 2).map((path) => chip(path))),
    h("code", {}, tokens(shown.lines[line - 1], span ?? [0, 0])),
    labels.map((label) => h("span.label", {}, withCode(label))),
  ];
}

function tokens(pieces, [start, end]) {
  let column = 0;
  const parts = [[], [], []];
  for (const [style, text] of pieces) {
    const letters = [...text];
    const cuts = [0, start - column, end - column, Infinity].map((cut) => Math.max(cut, 0));
    parts.forEach((part, n) => {
      const piece = letters.slice(cuts[n], cuts[n + 1]).join("");
      if (piece) part.push(style ? h(`span.${style}`, {}, piece) : piece);
    });
    column += letters.length;
  }
  return [parts[0], end > start && h("mark", {}, parts[1]), parts[2]];
}

export function drawSource(launch, view) {
  const { file, files } = launch;
  patch(pane("file"), files.length > 1
    ? h("select", { "aria-label": "File", value: file, onchange: (event) => send("choose_file", event.target.value) },
      files.map((name) => h("option", { value: name }, name)))
    : h("span", { title: file }, baseName(file)));
  const key = JSON.stringify([view.run, launch.program, launch.kernel, file]);
  if (key !== shown.key || pane("source").querySelector(".failure")) load(key, launch);
  if (!shown.lines) return;

  const here = (places) => places.filter((place) => place.file === file);
  const frame = here([launch.frames[launch.frame]])[0];
  const paths = here(launch.paths.filter((path) => path.status !== "ended"));
  const breakpoints = here(launch.breakpoints);
  const faults = here(view.findings.filter((finding) => finding.own).flatMap((finding) => finding.places));
  const stoppedAt = here(launch.stop.findings.slice(0, 1).flatMap((n) => view.findings[n].places));
  const marked = [frame ?? [], paths, breakpoints, faults, { line: launch.line }].flat().map(({ line }) => line);
  const rows = pane("source").firstChild.children;
  for (const line of new Set([...shown.marked, ...marked])) {
    const [row, on, isCurrent] = [rows[line - 1], (places) => places.filter((place) => place.line === line), line === frame?.line];
    if (!row) continue;
    row.classList.toggle("fault", on(faults).length > 0);
    row.classList.toggle("sought", line === launch.line);
    row.ariaCurrent = isCurrent ? "step" : null;
    row.title = on(paths).map((path) => counted(path.count, "work-item")).join(", ");
    const labels = on(stoppedAt).map(({ label }) => label).filter(Boolean);
    patch(row, contents(line, file, { breakpoint: on(breakpoints)[0], paths: on(paths), labels, span: isCurrent && launch.span || null, isCurrent }));
  }
  shown.marked = marked;
  const wanted = launch.line ?? frame?.line;
  if (wanted && shown.scrolledTo !== wanted) rows[wanted - 1]?.firstChild.scrollIntoView({ block: "nearest" });
  shown.scrolledTo = wanted;
}
