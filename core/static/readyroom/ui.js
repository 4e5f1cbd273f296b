// What other modules may call.

/** Listen on the document, so that elements which arrive later are covered. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

export const csrfToken = () => document.querySelector("meta[name=csrf-token]").content;

/** A `bad` toast stays until it is closed. */
export function toast(text, tone = "good") {
  const shelf = document.getElementById("toasts");
  const item = document.getElementById("toast").content.firstElementChild.cloneNode(true);
  item.classList.add(tone);
  item.querySelector("span").textContent = text;
  item.querySelector("button").onclick = () => item.remove();
  for (const old of [...shelf.children]) if (old.textContent === item.textContent) old.remove();
  // Shown anew, so that it lies over any open dialog.
  shelf.togglePopover(false);
  shelf.showPopover();
  shelf.append(item);
  if (tone !== "bad") setTimeout(() => item.remove(), 5000);
}

/** Resolves to whether the user agreed. */
export function confirm(question, label = "Confirm") {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = label;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Over plain HTTP from another machine there is no clipboard object.
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}
