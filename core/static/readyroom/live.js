// The one event stream of a tab. docs/runs.md lists its events.

const LONGEST_PAUSE = 15_000;
const listeners = [];
const shapers = [];
let source = null;
let retry = 0;
let failures = 0;

/** For events whose data is text. Call it while the page loads. */
export function listen(name, handle) {
  listeners.push([name, ({ data }) => handle(data)]);
}

export function listenJson(name, handle) {
  listen(name, (data) => handle(JSON.parse(data)));
}

/** `shape` is given the stream's URL before each connection, to say what is wanted and from where on. */
export function beforeConnect(shape) {
  shapers.push(shape);
}

export function connect() {
  disconnect();
  // A browser allows six connections to one site, so tabs in the background hold none.
  if (document.hidden) return;
  const url = new URL("/events/", location);
  for (const shape of shapers) shape(url);
  source = new EventSource(url);
  for (const [name, handle] of listeners) source.addEventListener(name, handle);
  source.onopen = () => countFailures(0);
  source.onerror = () => {
    // The browser's own retry would ask from the old place, and gives up after an error page.
    disconnect();
    retry = setTimeout(connect, Math.min(500 * 2 ** failures, LONGEST_PAUSE));
    countFailures(failures + 1);
  };
}

function disconnect() {
  clearTimeout(retry);
  source?.close();
}

function countFailures(count) {
  failures = count;
  document.getElementById("offline").hidden = count < 3;
}

listen("changed", () => document.body.dispatchEvent(new Event("readyroom:changed", { bubbles: true })));
document.addEventListener("DOMContentLoaded", connect);
document.addEventListener("visibilitychange", connect);
addEventListener("online", connect);
addEventListener("pagehide", disconnect);
addEventListener("pageshow", ({ persisted }) => persisted && connect());
