// The link to the debugger: views come in as a stream, and commands go out in order.

export const link = { view: null, connected: false, redraw() {} };

let sending = Promise.resolve();
let unsent = 0;
let ticket = 0;
// The breakpoints, expressions and options that the next run of the program is to get.
let carried = null;

/** Whether a command has been given whose result is not on the page yet. */
export const isWaiting = () => unsent > 0 || (link.connected && link.view.handled < ticket);

/** Makes a request once those before it have been answered. */
function inTurn(request) {
  unsent++;
  document.body.ariaBusy = true;
  sending = sending.then(async () => {
    // If the program has ended, the stream of views fails too, and that is what the user is shown.
    await request().catch(() => {});
    unsent--;
    updateBusy();
  });
}

async function post(route, body) {
  const response = await fetch(route, { method: "POST", body });
  if (response.ok) ticket = await response.json();
  else link.view.error = await response.text();
  if (!response.ok) link.redraw();
}

export const send = (...command) => inTurn(() => post("command", JSON.stringify(command)));

/** Marks the page as busy, or as idle once every command has been answered. */
export function updateBusy() {
  document.body.ariaBusy = !link.view || link.view.busy || isWaiting();
}

function receive(view) {
  const previous = link.view;
  link.view = view;
  if (previous?.run !== view.run) ticket = 0;
  if (previous && previous.run !== view.run) inTurn(async () => carried && post("carried", carried));
  else if (previous?.kept !== view.kept) {
    inTurn(async () => {
      const response = await fetch("carried");
      if (response.ok) carried = await response.text();
    });
  }
}

export function connect() {
  const worker = window.SharedWorker ? new SharedWorker("stream.js").port : new Worker("stream.js");
  worker.onmessage = ({ data }) => {
    link.connected = data !== null;
    if (data) receive(JSON.parse(data));
    link.redraw();
  };
  worker.postMessage(true);
  addEventListener("pageshow", ({ persisted }) => persisted && worker.postMessage(true));
  addEventListener("pagehide", () => worker.postMessage(false));
}
