// Selecting and filtering a folder's rows.
import { refresh } from "../regions.js";
import { on } from "../ui.js";
import { place } from "./requests.js";

const listing = document.getElementById("listing");
const boxes = () => [...listing.querySelectorAll("tbody input")];
let last = null;

export const selected = () => boxes().filter((box) => box.checked).map((box) => box.closest("tr").dataset);

function count() {
  const [bar, all] = ["selection", "select-all"].map((id) => document.getElementById(id));
  const number = selected().length;
  if (all) Object.assign(all, { checked: number === boxes().length, indeterminate: number % boxes().length > 0 });
  if (!bar) return;
  bar.hidden = !number;
  const [label, text] = [bar.querySelector("strong"), `${number} selected`];
  if (label.textContent !== text) label.textContent = text;
}

function select(some, checked) {
  for (const box of some) box.checked = checked;
  count();
}

on("click", "#select-all", (all) => select(boxes(), all.checked));
on("click", "#listing tbody input", (box, event) => {
  const ends = [box, event.shiftKey && last?.isConnected ? last : box].map((end) => boxes().indexOf(end));
  select(boxes().slice(Math.min(...ends), Math.max(...ends) + 1), box.checked);
  last = box;
});
on("keydown", "#listing", (_, event) => event.key === "Escape" && select(boxes(), false));

// Selected rows go when they are moved or deleted, by the user or by an agent.
if (listing) new MutationObserver(count).observe(listing, { childList: true, subtree: true });

let typing;
on("input", "#filter", (filter) => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    const order = new URLSearchParams(location.search).get("order") ?? "name";
    history.replaceState(null, "", `?path=${place.path}&${new URLSearchParams({ order, search: filter.value })}`);
    refresh();
  }, 150);
});
