// Keeps each `data-live` element in step with the server.
import { morph, parse } from "./morph.js";

let busy = false;
let owed = false;

export async function refresh() {
  owed = true;
  if (busy || document.hidden) return;
  busy = true;
  while (owed) {
    owed = false;
    const regions = document.querySelectorAll("[data-live]");
    const sources = Map.groupBy(regions, source);
    // With the server away the page stays as it is. The stream's return brings another change.
    await Promise.allSettled([...sources].map(([url, group]) => load(url, group)));
  }
  busy = false;
}

const source = (region) => region.dataset.live || location.pathname + location.search;

async function load(url, regions) {
  const response = await fetch(url, { headers: { "X-Live": "1" } });
  if (!response.ok) return;
  const page = parse(await response.text());
  for (const region of regions) {
    const fresh = page.getElementById(region.id);
    if (fresh && source(region) === url) morph(region, fresh);
  }
}

document.body.addEventListener("readyroom:changed", refresh);
document.addEventListener("visibilitychange", () => owed && refresh());
