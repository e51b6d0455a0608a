// The dividers, the theme, and the arrow keys inside grids.

const root = document.documentElement;
const SMALLEST = 120;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

for (const divider of document.querySelectorAll(".divider")) {
  const name = divider.dataset.size;
  const [axis, extent] = name === "dock" ? [1, "offsetHeight"] : [0, "offsetWidth"];
  const growBy = (distance) => {
    const size = document.getElementById(name)[extent] + (name === "left" ? distance : -distance);
    localStorage[name] = `${Math.max(SMALLEST, Math.min(size, 0.6 * document.body[extent]))}px`;
    root.style.setProperty(`--${name}`, localStorage[name]);
  };
  if (localStorage[name]) root.style.setProperty(`--${name}`, localStorage[name]);
  divider.onpointerdown = (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  };
  divider.onpointermove = (event) => {
    const { x, y } = divider.getBoundingClientRect();
    if (divider.hasPointerCapture(event.pointerId)) growBy(axis ? event.clientY - y : event.clientX - x);
  };
  divider.onkeydown = (event) => event.key in ARROWS && growBy(24 * ARROWS[event.key][axis]);
}

if (localStorage.theme) root.dataset.theme = localStorage.theme;

export function switchTheme() {
  const present = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = localStorage.theme = present === "dark" ? "light" : "dark";
}

// The Tab key passes a whole grid at once, and the arrow keys move inside it.
document.addEventListener("keydown", (event) => {
  const grid = event.target.closest("[data-columns]");
  if (!grid || !(event.key in ARROWS) || !event.target.matches("button")) return;
  const cells = [...grid.querySelectorAll("button[tabindex]")];
  const [across, down] = ARROWS[event.key];
  cells[cells.indexOf(event.target) + across + down * grid.dataset.columns]?.focus();
  event.preventDefault();
});
