// Keeps `elapsed` and `ago` going. The wording is that of core/web/tags.py.

// Counted from the server's clock, since the browser's may be wrong.
const skew = Date.parse(document.body.dataset.now) - Date.now();
const since = (moment) => Math.max(0, Math.floor((Date.now() + skew - Date.parse(moment)) / 1000));

function duration(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  if (hours) return `${hours}h ${minutes}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

function ago(seconds) {
  const unit = Object.entries({ d: 86400, h: 3600, m: 60 }).find(([, size]) => seconds >= size);
  return unit ? `${Math.floor(seconds / unit[1])}${unit[0]} ago` : "just now";
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

setInterval(() => {
  for (const each of document.querySelectorAll("[data-since]")) write(each, duration(since(each.dataset.since)));
  for (const each of document.querySelectorAll("time[data-ago]")) write(each, ago(since(each.dateTime)));
}, 1000);
