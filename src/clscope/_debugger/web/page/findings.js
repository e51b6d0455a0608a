// The list of findings. In this launch's findings, each source location is a button that goes to that access.

import { baseName, h, heading, number, pane, patch, withCode } from "./dom.js";
import { send } from "./link.js";

const MOST_SHOWN = 200;

function findingCard(finding, index, { launch, tabs }) {
  const isPresent = finding.own && launch.stop.findings.includes(index);
  const place = ({ file, line, label, source, side }) => {
    const contents = [
      h("span.where", { title: file }, line ? `${baseName(file)}:${line}` : baseName(file)),
      h("span.label", {}, withCode(label)),
      h("code", {}, source),
    ];
    if (side === null) return h("div.place", {}, contents);
    return h("button.place", {
      "aria-current": isPresent && launch.stop.side === side, title: "Go to this moment",
      onclick: () => send("go_to_finding", index, side),
    }, contents);
  };
  const elsewhere = !finding.own && finding.launch && `kernel ${finding.kernel}, launch ${finding.launch}`;
  return h("article", { "aria-current": isPresent },
    h("h3", {}, h(finding.check === "hazards" ? "span.check.hazard" : "span.check", {}, finding.check), h("span", {}, withCode(finding.message)),
      finding.count > 1 && h("small", {}, `${number(finding.count)} times`)),
    finding.places.map(place),
    finding.notes.map((note) => h("p.hint", {}, withCode(note))),
    elsewhere && (tabs.some((tab) => tab.number === finding.launch)
      ? h("button.link", { onclick: () => send("choose_launch", finding.launch) }, `Open ${elsewhere}`)
      : h("p.hint", {}, `In ${elsewhere}`)));
}

let scrolledTo = null;

export function drawFindings(view) {
  const { findings, launch } = view;
  patch(pane("findings"),
    heading("Findings", findings.length > 0 && h("span.badge", {}, findings.length), launch?.checking && h("small", {}, "still checking…")),
    h("div.scroll", {},
      findings.slice(0, MOST_SHOWN).map((finding, index) => findingCard(finding, index, view)),
      findings.length > MOST_SHOWN && h("p.hint", {}, `${number(findings.length - MOST_SHOWN)} more are in the report.`),
      !findings.length && h("p.nothing", {}, launch && !launch.checking ? "Nothing is wrong in this launch." : "None so far.")));
  const present = pane("findings").querySelector("article[aria-current=true]");
  if (present !== scrolledTo) present?.scrollIntoView({ block: "nearest" });
  scrolledTo = present;
}
