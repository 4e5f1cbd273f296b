// The palette that Ctrl-K opens.
import { on } from "./ui.js";

const PAUSE_MS = 80;
const dialog = document.getElementById("palette");
const input = dialog.querySelector("input");
const list = document.getElementById("palette-results");
const options = () => [...list.querySelectorAll("a")];
const chosen = () => list.querySelector("[aria-selected=true]");

let request, timer, shownFor;

async function load() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const q = input.value;
  try {
    const response = await fetch(`${dialog.dataset.source}?${new URLSearchParams({ q })}`, { signal, redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    list.innerHTML = await response.text();
  } catch {
    if (signal.aborted) return false;
    list.innerHTML = '<div class="row muted" role="option" aria-disabled="true">Search does not answer. Reload the page.</div>';
  }
  shownFor = q;
  options().forEach((option, index) => Object.assign(option, { id: `palette-${index}`, tabIndex: -1 }));
  list.scrollTop = 0;
  choose(options()[0]);
  return true;
}

function choose(option) {
  for (const each of options()) each.ariaSelected = each === option;
  input.setAttribute("aria-activedescendant", option?.id ?? "");
}

function open() {
  if (!dialog.open) dialog.showModal();
  input.select();
  load();
}

on("click", "[data-open=palette]", open);
on("click", "#palette", (_, { target }) => (target === dialog || target.closest("a")) && dialog.close());
on("pointermove", "#palette a", choose);

document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.shiftKey || event.altKey || event.key?.toLowerCase() !== "k") return;
  event.preventDefault();
  if (dialog.open) dialog.close();
  else open();
});

input.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(load, PAUSE_MS);
});

input.addEventListener("keydown", (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step || event.isComposing) return;
  event.preventDefault();
  const all = options();
  choose(all.at((all.indexOf(chosen()) + step) % all.length));
  chosen()?.scrollIntoView({ block: "nearest" });
});

input.form.addEventListener("submit", async (event) => {
  event.preventDefault();
  // Enter may come before the results for what was typed.
  if (shownFor === input.value || (await load())) chosen()?.click();
});
