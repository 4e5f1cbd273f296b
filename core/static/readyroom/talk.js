// A conversation's page: templates/conversations/talk.html.
import { Board } from "./board.js";
import { refreshLane } from "./lanes.js";
import { on } from "./ui.js";

const page = document.getElementById("talk");
const board = new Board(page.querySelector(".board")).fillPage(page.dataset.events);
if (matchMedia("(hover: hover)").matches) board.composer.field.focus();

on("click", '[data-open="steps"]', () => {
  const lane = document.querySelector("#steps .lane");
  const body = lane.querySelector(".lane-body");
  body.textContent = board.state.steps ? "Loading…" : "Nothing yet.";
  if (!board.state.steps) return;
  Object.assign(body.dataset, { url: board.state.steps, loaded: "" });
  lane.dataset.version = Date.now();
  refreshLane(lane).then(() => (body.scrollTop = body.scrollHeight));
});
