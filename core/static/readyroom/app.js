// Behaviour that any page gets from attributes. See docs/design.md.
import "./clocks.js";
import "./regions.js";
import { morph } from "./morph.js";
import { confirm, copy, csrfToken, on, toast } from "./ui.js";

window.htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    morph(target, fragment.firstElementChild);
    return [];
  },
});

on("htmx:configRequest", "*", (_, { detail }) => (detail.headers["X-CSRFToken"] = csrfToken()));
on("htmx:sendError", "*", () => toast("Readyroom does not answer. Try again in a moment.", "bad"));
on("htmx:responseError", "*", (_, { detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("Content-Type")?.includes("json") && JSON.parse(xhr.response).detail;
  toast(explained || `That did not work (error ${xhr.status}).`, "bad");
});

const label = (element) => element.dataset.confirmLabel;
on("htmx:confirm", "*", async (element, event) => {
  if (!event.detail.question) return;
  event.preventDefault();
  if (await confirm(event.detail.question, label(element))) event.detail.issueRequest(true);
});

let confirmed = null;
on("submit", "form", async (form, event) => {
  const asker = [event.submitter, form].find((each) => each?.dataset.confirm);
  if (!asker || confirmed === form) return;
  event.preventDefault();
  if (!(await confirm(asker.dataset.confirm, label(asker)))) return;
  confirmed = form;
  form.requestSubmit(event.submitter);
  confirmed = null;
});

on("change", "form[data-autosubmit]", (form) => form.requestSubmit());
on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  await copy(source.value ?? (source.content ?? source).textContent);
  toast("Copied.");
});

on("click", "*", (target) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target) || target.closest(".menu-items :is(a, button)")) menu.open = false;
  }
});
on("keydown", ".menu[open]", (menu, event) => {
  if (event.key === "Escape") {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
  neighbour(menu.querySelectorAll("summary, a, button"), event, "ArrowUp", "ArrowDown")?.focus();
});

on("click", "[role=tab]", (chosen) => {
  for (const tab of chosen.parentElement.querySelectorAll("[role=tab]")) {
    tab.ariaSelected = tab === chosen;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
});
on("keydown", "[role=tablist]", (list, event) => {
  const tab = neighbour(list.querySelectorAll("[role=tab]"), event, "ArrowLeft", "ArrowRight");
  tab?.focus();
  tab?.click();
});

function neighbour([...items], event, back, forward) {
  const step = { [back]: -1, [forward]: 1 }[event.key];
  if (!step) return null;
  event.preventDefault();
  return items.at((items.indexOf(document.activeElement) + step) % items.length);
}
