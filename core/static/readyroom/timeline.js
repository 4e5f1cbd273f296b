// Draws each lane's spans (core/web/runs/timeline.py) on one scale, and keeps those with no end growing.

const NAMES = { model: "Model", tool: "Tool", wait: "Waiting", queued: "Starting" };
const LONG_PAUSE = 120; // seconds
const skew = Date.parse(document.body.dataset.now) - Date.now();
const axis = document.querySelector(".axis");
let next = 0;

export function drawTimeline() {
  const tracks = [...document.querySelectorAll(".track")];
  const rows = tracks.map((track) => JSON.parse(track.dataset.spans));
  // The skew is short by the time that the page took to load.
  const now = rows.flat().reduce((most, [, start, end]) => Math.max(most, end ?? start), (Date.now() + skew) / 1000);
  const lanes = rows.map((row) =>
    row.map(([kind, start, end, label]) => ({ kind, start, label, end: end ?? now, going: end === null })),
  );
  const all = lanes.flat();
  if (!all.length) return;
  const pieces = scale(all);
  const share = (moment) => convert(pieces, moment, "time", "share") * 100;

  tracks.forEach((track, index) => {
    const pauses = pieces.filter((piece) => piece.pause).map((piece) => piece.pause);
    fill(track, [...lanes[index], ...pauses], (bar, { kind, start, end, label, going }) => {
      bar.className = `span ${kind}${going ? " going" : ""}`;
      bar.style.left = `${share(start)}%`;
      bar.style.width = `${share(end) - share(start)}%`;
      bar.title = kind === "life" ? "" : [NAMES[kind], label, "·", length(end - start)].filter(Boolean).join(" ");
    });
  });
  fill(axis, [0, 0.25, 0.5, 0.75, 1], (tick, at) => {
    tick.textContent = at ? length(convert(pieces, at, "share", "time") - pieces[0].time) : "0";
    tick.style.left = `${at * 100}%`;
  });
  clearTimeout(next);
  if (all.some((span) => span.going)) next = setTimeout(() => requestAnimationFrame(drawTimeline), 500);
}

/** Points that pair a time with a share of the width. A night's wait would leave no room for the work. */
function scale(spans) {
  const start = spans.reduce((least, span) => Math.min(least, span.start), Infinity);
  const end = spans.reduce((most, span) => Math.max(most, span.end), start + 0.001);
  const work = spans.filter(({ kind }) => kind === "model" || kind === "tool").sort((a, b) => a.start - b.start);
  const pauses = [];
  let busyUntil = start;
  for (const span of [...work, { start: end, end }]) {
    if (span.start - busyUntil > LONG_PAUSE) {
      pauses.push({ kind: "pause", label: "No agent at work, drawn shorter", start: busyUntil, end: span.start });
    }
    busyUntil = Math.max(busyUntil, span.end);
  }
  const rest = pauses.reduce((left, pause) => left - (pause.end - pause.start), end - start);
  const points = [{ time: start, share: 0 }];
  const extend = (time, most, pause) => {
    const last = points.at(-1);
    points.push({ time, pause, share: last.share + Math.min(time - last.time, most) });
  };
  for (const pause of pauses) {
    extend(pause.start, Infinity);
    extend(pause.end, Math.max(rest, 1) / 6, pause);
  }
  extend(end, Infinity);
  return points.map((point) => ({ ...point, share: point.share / points.at(-1).share }));
}

function convert(points, value, from, to) {
  const index = points.findIndex((point) => point[from] >= value);
  if (index <= 0) return points.at(index)[to];
  const [a, b] = [points[index - 1], points[index]];
  return a[to] + ((value - a[from]) / (b[from] - a[from])) * (b[to] - a[to]);
}

/** One child for each item. Children are reused, so that a tooltip stays up. */
function fill(parent, items, draw) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  items.forEach((item, index) => {
    draw(parent.children[index] ?? parent.appendChild(document.createElement("span")), item);
  });
}

function length(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(seconds < 0.95 ? 2 : 1)}s`;
  const whole = Math.round(seconds);
  if (whole >= 3600) return `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
  return whole >= 60 ? `${Math.floor(whole / 60)}m ${whole % 60}s` : `${whole}s`;
}
