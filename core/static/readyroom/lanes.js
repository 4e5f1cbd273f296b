// What an open lane shows: templates/runs/agent.html. Steps are only added or filled in, never taken away.
import { morph } from "./morph.js";
import { fragment, inTurn, insertInOrder, numbered, numberOf } from "./requests.js";
import { on, toast } from "./ui.js";

const loaders = new WeakMap();

export function refreshLane(lane) {
  if (!loaders.has(lane)) loaders.set(lane, inTurn(() => load(lane)));
  // After a failure, the next update or opening the lane again has another try.
  return loaders.get(lane)().catch((error) => toast(error.message, "bad"));
}

async function load(lane) {
  const body = lane.querySelector(".lane-body");
  const { version } = lane.dataset;
  if (body.dataset.loaded === version) return;
  if (body.dataset.loaded) {
    while (await catchUp(body));
  } else {
    body.replaceChildren(await fragment(body.dataset.url));
    window.htmx.process(body);
  }
  body.dataset.loaded = version;
}

/** From the last step on, since its calls may have got their results. Gives whether there is more. */
async function catchUp(body) {
  const last = body.querySelector(".steps").lastElementChild;
  const fresh = await fragment(body.dataset.url, { since: last ? numberOf(last) : 0 });
  for (const part of [".agent-task", ".agent-outcome"]) morph(body.querySelector(part), fresh.querySelector(part));
  merge(body, fresh);
  return !fresh.querySelector(".steps-earlier").hidden;
}

function merge(body, fresh) {
  const steps = body.querySelector(".steps");
  for (const step of [...fresh.querySelector(".steps").children]) {
    const old = numbered(steps, numberOf(step));
    if (old) morph(old, step);
    else insertInOrder(steps, step);
  }
}

on("click", ".steps-earlier", async (button) => {
  const body = button.closest(".lane-body");
  try {
    const fresh = await fragment(body.dataset.url, { before: numberOf(body.querySelector(".step")) });
    merge(body, fresh);
    button.hidden = fresh.querySelector(".steps-earlier").hidden;
  } catch ({ message }) {
    toast(message, "bad");
  }
});

// This event does not bubble.
document.addEventListener("toggle", ({ target }) => target.matches(".lane[open]") && refreshLane(target), true);
