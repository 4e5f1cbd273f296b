// The panel that every page has: the user's conversations, and one of them open.
import { Board } from "./board.js";
import { beforeConnect, connect, listen, listenJson } from "./live.js";
import { morph } from "./morph.js";
import { fragment } from "./requests.js";
import { on, toast } from "./ui.js";

const panel = document.getElementById("panel");
const [list, holder] = [panel.querySelector(".conversations"), panel.querySelector(".panel-board")];
let board = null;
let wanted = null;
let inbox = null;
let opener = null;

beforeConnect(({ searchParams }) => {
  if (!board) return;
  searchParams.set("panel", board.run);
  searchParams.set("panel_after", board.last);
});
listen("panel-message", (html) => board?.add(html));
listenJson("board", (state) => state.run === board?.run && board.update(state));
listenJson("typing", (now) => now.run === board?.run && board.showTyping(now));
listenJson("inbox", (now) => {
  const first = !inbox;
  inbox = now;
  morph(list, now.html);
  for (const count of document.querySelectorAll("[data-panel] .count")) {
    count.hidden = !now.unread && !now.waiting.length;
    count.textContent = now.unread > 99 ? "99+" : now.unread || now.waiting.length;
    count.className = `count ${now.waiting.length ? "warn" : "accent"}`;
    count.title = `${now.unread} unread, ${now.waiting.length + now.more} waiting for you`;
  }
  if (first && !panel.hidden) showWaiting();
});

function showWaiting() {
  if (inbox?.waiting.length) show(list.querySelector(`[data-run="${inbox.waiting[0]}"]`));
}

/** One row's conversation or, with none, the list. */
async function show(row) {
  wanted = row;
  const root = row && (await fragment(row.dataset.url).catch((error) => toast(error.message, "bad")));
  if (wanted !== row) return;
  const had = board;
  holder.replaceChildren(root ?? "");
  panel.classList.toggle("reading", Boolean(root));
  board = root ? new Board(root) : null;
  if (board || had) connect();
  (board?.composer.field ?? panel).focus();
}

async function toggle(open) {
  panel.hidden = !open;
  for (const button of document.querySelectorAll("[data-panel]")) button.ariaExpanded = open;
  await show(null);
  if (open) showWaiting();
  else opener.focus();
}

on("click", "[data-panel]", (button) => {
  opener = button;
  button.closest(":popover-open")?.hidePopover();
  toggle(panel.hidden);
});
on("click", "#panel .conversation", show);
on("click", "#panel .panel-back", () => show(null));
on("click", "#panel .panel-close", () => toggle(false));
on("keydown", "#panel", (_, { key }) => key === "Escape" && toggle(false));
