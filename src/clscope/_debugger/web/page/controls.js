// The tabs, the controls with their keys, and the status line.

import { counted, h, icon, iconButton, number, pane, patch, segments } from "./dom.js";
import { coordinates, product, unflatten } from "./grids.js";
import { switchTheme } from "./layout.js";
import { isWaiting, link, send } from "./link.js";

const CONTROLS = [
  [
    { name: "Continue", icon: "resume", keys: ["C", "F8"], command: ["resume"] },
    { name: "Pause", icon: "pause", keys: ["P"], command: ["pause"] },
  ],
  [
    { name: "Step into", icon: "into", keys: ["S", "F11"], command: ["step", "into"] },
    { name: "Step over", icon: "over", keys: ["N", "F10"], command: ["step", "over"] },
    { name: "Step out", icon: "out", keys: ["F", "Shift+F11"], command: ["step", "out"] },
  ],
  [
    { name: "Step back", icon: "back", keys: ["B", "Shift+F10"], command: ["step_back"] },
    { name: "Run back", icon: "rewind", keys: ["R", "Shift+F8"], command: ["run_back"] },
    { name: "Undo jump", icon: "undo", keys: ["U"], command: ["go_back"] },
  ],
];

const chooseNeighbour = (distance) => {
  const count = link.view.launch.itemPaths.length;
  send("choose_item", (link.view.launch.item + distance + count) % count);
};

const OTHER_KEYS = {
  L: ["Lockstep, or one work-item", () => send("set_option", "singly", !link.view.options.singly)],
  "[": ["Previous work-item", () => chooseNeighbour(-1)],
  "]": ["Next work-item", () => chooseNeighbour(1)],
  G: ["Go to a global id", () => pane("find").elements[0].focus()],
  J: ["Go to a launch", () => pane("launch").elements[0].focus()],
  E: ["Add an expression", () => pane("ask").elements[0].focus()],
  "?": ["These keys", () => pane("keys").showModal()],
};

function isEnabled({ command: [name] }, { launch, busy, tabs, running }) {
  if (!link.connected || name === "pause") return link.connected && Boolean(busy || (running && running.wanted !== ""));
  if (!launch || busy) return false;
  if (name === "resume" && running && !running.isLookingBack) return false;
  if (name === "resume") return !launch.finished || tabs.some((tab) => tab.held);
  return name === "go_back" ? launch.canReturn : name !== "step" || !launch.finished;
}

export function drawControls(view) {
  const button = (control) =>
    h(`button.${control.icon}`, {
      "aria-label": control.name,
      "aria-keyshortcuts": control.keys.join(" "),
      "aria-disabled": !isEnabled(control, view),
      title: `${control.name} (${control.keys.join(" or ")})`,
      onclick: () => isEnabled(control, link.view) && send(...control.command),
    }, icon(control.icon), h("span", {}, control.name), h("kbd", {}, control.keys[0]));
  const movers = [[false, "Whole group", "Every work-item moves a line (L)"], [true, "One work-item", "Only the chosen work-item moves (L)"]];
  patch(pane("controls"),
    CONTROLS.map((set) => h("div.set", {}, set.map(button))),
    segments("Who moves", movers, view.options.singly, (singly) => send("set_option", "singly", singly)));
}

let scrolledTo = null;

export function drawHeader({ tabs, launch, options, program }) {
  patch(pane("tabs"), tabs.map((tab) =>
    h("button", {
      "aria-current": tab.number === launch?.number,
      title: tab.held ? "The program waits for this launch" : "The program has moved on, and this launch can be replayed",
      onclick: () => send("choose_launch", tab.number),
    },
      h(`span.state.${tab.held ? "held" : "done"}`), tab.kernel, h("small", {}, `#${tab.number}`),
      tab.findings > 0 && h("span.badge", { title: counted(tab.findings, "finding") }, tab.findings))));
  if (scrolledTo !== launch?.number) pane("tabs").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  scrolledTo = launch?.number;
  const option = (name, text) =>
    h("label", {}, h("input", {
      type: "checkbox", checked: options[name], onchange: (event) => send("set_option", name, event.target.checked),
    }), text);
  patch(pane("options"),
    option("stopAtFindings", "Stop at findings"),
    option("stopAtLaunches", "Stop at each launch"),
    program === "crashed"
      ? h("button", { onclick: () => send("detach") }, "Quit")
      : h("button", {
        title: "Let the program run to its end", disabled: program !== "running" || !link.connected, onclick: () => send("detach"),
      }, "Detach"),
    iconButton("theme", "Light or dark", switchTheme),
    iconButton("keys", "Keys", OTHER_KEYS["?"][1]));
  const notice = {
    crashed: "The program has crashed. Its findings are below, and its launches can still be replayed.",
    detached: "Detached. The program runs on without stopping.",
    ended: "The program has ended. Run it again, and this page reconnects.",
  }[program] ?? launch?.caveat;
  pane("notice").className = program === "crashed" ? "bad" : "";
  patch(pane("notice"), link.connected || program === "ended" ? notice : "The program has gone. Run it again, and this page reconnects.");
}

export function drawStatus({ launch, busy, running, findings }) {
  if (!launch) return patch(pane("status"), h("b", {}, "Waiting"));
  if (running && !running.isLookingBack) {
    return patch(pane("status"), h("b", {}, "Running"), h("span", {}, `${counted(findings.length, "finding")} so far`));
  }
  const sizes = (size) => size.slice(0, launch.dimensions).map(number).join(" × ");
  patch(pane("status"), h("b", {}, busy ? "Running" : launch.finished ? "Finished" : "Paused"), [
    `global size ${sizes(launch.globalSize)}`,
    `local size ${sizes(launch.localSize)}`,
    counted(product(launch.groups), "group"),
    `group ${coordinates(unflatten(launch.group, launch.groups), launch.dimensions)} has passed ${counted(launch.barriers, "barrier")}`,
    counted(findings.length, "finding") + (launch.checking ? " so far" : ""),
  ].map((text) => h("span", {}, text)));
}

const keyRow = (keys, text) => h("tr", {}, h("td", {}, keys.map((key) => h("kbd", {}, key))), h("td", {}, text));

patch(pane("keys"), h("h2", {}, "Keys"), h("table", {},
  CONTROLS.flat().map(({ keys, name }) => keyRow(keys, name)),
  Object.entries(OTHER_KEYS).map(([key, [text]]) => keyRow([key], text)),
  keyRow(["Arrows", "Enter"], "Move about a grid or the line numbers, and choose"),
  keyRow(["Escape"], "Leave a field, or zoom out of the groups")),
h("button", { onclick: () => pane("keys").close() }, "Close"));

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  if (event.key === "Escape" && isTyping) event.target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || !link.view || pane("keys").open) return;
  if (isTyping && event.key.length === 1) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : (event.shiftKey ? "Shift+" : "") + event.key;
  const control = CONTROLS.flat().find(({ keys }) => keys.includes(key));
  if (!control && !(key in OTHER_KEYS && link.view.launch)) return;
  event.preventDefault();
  if (event.repeat && isWaiting()) return; // a held key must not run on after it is let go
  if (isTyping) event.target.blur(); // which sends what has been typed, before the command
  if (!control) OTHER_KEYS[key][1]();
  else if (isEnabled(control, link.view) || (key === "P" && isWaiting())) send(...control.command);
});
