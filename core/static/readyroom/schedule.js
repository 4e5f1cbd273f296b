// Reads a briefing's schedule back as it is typed. A model is asked only by a press.
import { morph } from "./morph.js";
import { csrfToken, on } from "./ui.js";

const PAUSE_MS = 150;
const { url, briefing } = document.getElementById("schedule").dataset;
const field = document.getElementById("schedule-text");
let shown = field.defaultValue;
let timer;
let asked = 0;

async function readBack(more = {}) {
  const turn = ++asked;
  shown = field.value;
  const body = new URLSearchParams({ schedule_text: shown, briefing, csrfmiddlewaretoken: csrfToken(), ...more });
  const response = await fetch(url, { method: "POST", body }).catch(() => null);
  const html = response?.ok && !response.redirected && (await response.text());
  if (turn !== asked) return;
  if (html) return morph(document.getElementById("reading"), html);
  document.getElementById("reading").textContent = "It cannot be read back: Readyroom does not answer.";
  shown = null;
}

function follow() {
  clearTimeout(timer);
  if (field.value !== shown) timer = setTimeout(readBack, PAUSE_MS);
}

field.form.addEventListener("input", follow);
follow(); // A draft may have been put back.

on("click", "[data-ask]", (button) => {
  button.disabled = true;
  button.lastChild.textContent = "Asking…";
  readBack({ ask: "1" });
  field.dispatchEvent(new Event("input", { bubbles: true })); // A refusal to save it is out of date.
});

// The coordinator, or another tab, may change the saved schedule while this page is open.
const live = document.getElementById("switch");
if (live) {
  new MutationObserver(() => {
    field.form.dispatchEvent(new CustomEvent("stored", { detail: { field, value: live.dataset.saved } }));
    readBack(); // What was saved, in which "in 2 hours" counts from the save.
  }).observe(live, { attributeFilter: ["data-saved", "data-runs"] });
}
