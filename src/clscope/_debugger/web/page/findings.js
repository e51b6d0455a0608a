// The list of findings. Each place in one is a link: to its moment if it has one, and otherwise to its line.

import { baseName, h, heading, number, pane, patch, withCode } from "./dom.js";
import { send } from "./link.js";

const MOST_SHOWN = 200;

/** Shows a note, in which a place such as `blur.cl:12` is a link if it is in one of the files. */
function linked(note, files) {
  return note.split(/((?:<[^>]+>|[^\s(`]+):\d+)/).map((part, place) => {
    const [, name, line] = (place % 2 && part.match(/(.*):(\d+)/)) || [];
    const file = files.find((each) => each === name || baseName(each) === name);
    return file ? h("button.link", { onclick: () => send("show_line", file, +line) }, part) : withCode(part);
  });
}

function findingCard(finding, index, { launch, tabs }) {
  const isPresent = finding.own && launch.stop.findings.includes(index);
  let places = 0;
  const place = ({ file, line, label, source, side }) => {
    const own = places++;
    return h("button.place", {
      "aria-current": isPresent && side != null && launch.stop.side === side, title: "Go there",
      onclick: () => send("go_to_place", index, own),
    },
      h("span.where", { title: file }, line ? `${baseName(file)}:${line}` : baseName(file)),
      h("span.label", {}, withCode(label)),
      h("code", {}, source));
  };
  const elsewhere = !finding.own && finding.launch && `kernel ${finding.kernel}, launch ${finding.launch}`;
  return h("article", { "aria-current": isPresent },
    h("h3", {}, h(finding.check === "hazards" ? "span.check.hazard" : "span.check", {}, finding.check), h("span", {}, withCode(finding.message)),
      finding.count > 1 && h("small", {}, `${number(finding.count)} times`)),
    finding.places.map(place),
    finding.notes.map((note) => h("p.hint", {}, linked(note, launch?.files ?? []))),
    finding.related.map(({ message, places }) => [h("p.hint", {}, "Related: ", withCode(message)), places.map(place)]),
    elsewhere && (tabs.some((tab) => tab.number === finding.launch)
      ? h("button.link", { onclick: () => send("choose_launch", finding.launch) }, `Open ${elsewhere}`)
      : h("p.hint", {}, `In ${elsewhere}`)));
}

/** Says what was checked, since that is all that a lack of findings speaks for. */
function verdict({ launch, findings, checked: { on, off } }) {
  if (!on.length) return "Nothing was checked: every check is off. Choose some with `--check`.";
  if (!launch || launch.checking) return findings.length ? "" : "None so far.";
  return [
    !findings.some((finding) => finding.own) && "No findings in this launch.",
    `Checked: ${on.join(", ")}.`,
    off.length > 0 && `Not checked: ${off.join(", ")}.`,
    launch.stride > 1 && "Only the first and the last group were run, because of `--quick`.",
    ...launch.unchecked.map((what) => `In this launch, ${what}.`),
  ].filter(Boolean).join(" ");
}

let scrolledTo = null;

export function drawFindings(view) {
  const { findings, launch } = view;
  patch(pane("findings"),
    heading("Findings", findings.length > 0 && h("span.badge", {}, findings.length), launch?.checking && h("small", {}, "still checking…")),
    h("div.scroll", {},
      findings.slice(0, MOST_SHOWN).map((finding, index) => findingCard(finding, index, view)),
      findings.length > MOST_SHOWN && h("p.hint", {}, `${number(findings.length - MOST_SHOWN)} more are in the report.`),
      h("p.nothing", {}, withCode(verdict(view)))));
  const present = pane("findings").querySelector("article[aria-current=true]");
  if (present !== scrolledTo) present?.scrollIntoView({ block: "nearest" });
  scrolledTo = present;
}
