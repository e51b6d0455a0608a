// A worker that holds the one stream of views for all of a browser's tabs. A browser opens only six
// connections to a server, so tabs that each held a stream would leave none for commands.

const tabs = new Set();
let latest = null; // the last view's text, or null while nothing answers

function tell(text) {
  latest = text;
  for (const tab of tabs) tab.postMessage(text);
}

/** Opens the stream. The browser retries while nothing listens, and this retries after a refusal. */
function open() {
  const stream = new EventSource("views");
  stream.onmessage = ({ data }) => tell(data);
  stream.onerror = () => {
    tell(null);
    if (stream.readyState === EventSource.CLOSED) setTimeout(open, 1000);
  };
}

/** A tab sends true as it opens, and false as it closes. */
function serve(tab) {
  tab.onmessage = ({ data: isOpen }) => {
    if (!isOpen) return tabs.delete(tab);
    tabs.add(tab);
    if (latest) tab.postMessage(latest);
  };
}

if ("onconnect" in self) self.onconnect = ({ ports }) => serve(ports[0]);
else serve(self);
open();
