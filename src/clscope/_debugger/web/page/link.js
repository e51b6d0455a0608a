// The link to the debugger: views come in as a stream, and commands go out in order.

export const link = { view: null, connected: false, redraw() {} };

let sending = Promise.resolve();
let unsent = 0;
let ticket = 0;

/** Whether a command has been given whose result is not on the page yet. */
export const isWaiting = () => unsent > 0 || (link.connected && link.view.handled < ticket);

export function send(...command) {
  unsent++;
  document.body.ariaBusy = true;
  sending = sending.then(async () => {
    try {
      const response = await fetch("command", { method: "POST", body: JSON.stringify(command) });
      if (response.ok) ticket = await response.json();
      else link.view.error = await response.text();
      if (!response.ok) link.redraw();
    } catch {
      // The program has ended. The stream of views fails too, and that is what the user is shown.
    }
    unsent--;
    updateBusy();
  });
}

/** Marks the page as busy, or as idle once every command has been answered. */
export function updateBusy() {
  document.body.ariaBusy = !link.view || link.view.busy || isWaiting();
}

/** Opens the stream of views. The browser retries while nothing listens, and this retries after a refusal. */
export function connect(onView) {
  const stream = new EventSource("views");
  stream.onmessage = (message) => {
    const previous = link.view;
    link.view = JSON.parse(message.data);
    link.connected = true;
    if (previous?.run !== link.view.run) ticket = 0;
    onView(previous);
  };
  stream.onerror = () => {
    link.connected = false;
    link.redraw();
    if (stream.readyState === EventSource.CLOSED) setTimeout(connect, 1000, onView);
  };
}
