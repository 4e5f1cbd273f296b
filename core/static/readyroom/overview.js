// Answering on Home, and ticking runs to compare.
import { refresh } from "./regions.js";
import { on, toast } from "./ui.js";

on("keydown", ".reply textarea", (box, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  box.form.requestSubmit();
});

on("htmx:beforeRequest", "[data-done]", (control, { detail: { xhr } }) => {
  // On the request itself, since the stream may have taken the row away by the time it ends.
  xhr.addEventListener("load", () => {
    if (xhr.status >= 300) return;
    toast(control.dataset.done);
    control.reset?.();
    if (!control.isConnected || control.contains(document.activeElement)) document.getElementById("needs-title").focus();
    refresh();
  });
});

on("input", "[data-unsent=orphaned] textarea", (box) => box.value || refresh());

// The ticks outlive paging and filtering, so that the two runs need not be on one page.
const ticked = () => JSON.parse(sessionStorage.getItem("ticked") ?? "[]");

function showTicks() {
  const ids = ticked();
  for (const box of document.querySelectorAll("[data-tick]")) box.checked = ids.includes(box.value);
  const hint = ids.map((id) => `#${id}`).join(" and ") + (ids.length === 1 ? ": tick one more" : "");
  document.getElementById("ticked").textContent = hint;
  document.querySelector("#compare button").classList.toggle("primary", ids.length === 2);
}

on("change", "[data-tick]", (box) => {
  const others = ticked().filter((id) => id !== box.value);
  sessionStorage.setItem("ticked", JSON.stringify(box.checked ? [...others, box.value].slice(-2) : others));
  showTicks();
});

on("submit", "#compare", (form, event) => {
  event.preventDefault();
  const ids = ticked();
  if (ids.length < 2) return toast("Tick two runs to compare them.", "accent");
  sessionStorage.removeItem("ticked");
  location.assign(`${form.action}?${new URLSearchParams(ids.map((id) => ["run", id]))}`);
});

if (document.getElementById("compare")) {
  addEventListener("pageshow", showTicks);
  new MutationObserver(showTicks).observe(document.getElementById("runs"), { childList: true, subtree: true });
  showTicks();
}
