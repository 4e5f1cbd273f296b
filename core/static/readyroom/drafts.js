// Keeps what is typed into a form with `data-draft="KEY"` in this browser until it is saved.
import { toast } from "./ui.js";

// A tab finds its own draft first, so that two tabs on one page do not swap theirs on a reload.
const STORES = [sessionStorage, localStorage];
const same = (one, other) => Object.keys(one).every((name) => name === "based_on" || one[name] === other[name]);

export function keepDraft(form) {
  const key = `draft/${form.dataset.draft}`;
  const fields = [...form.elements].filter((each) => each.name && each.name !== "csrfmiddlewaretoken" && each.type !== "submit");
  const read = () => Object.fromEntries(fields.map((field) => [field.name, field.value]));
  const notice = form.querySelector(".restored");
  let saved = read();
  // A `data-if-changed` field is sent and kept only once edited, since others may change what is stored.
  const untouched = () => fields.filter((each) => each.matches("[data-if-changed]") && each.value === saved[each.name]).map((each) => each.name);

  function fill(values) {
    for (const field of fields) field.value = values[field.name] ?? field.value;
    // A model that is no longer offered.
    for (const field of fields) if (field.selectedIndex < 0) field.selectedIndex = 0;
    form.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function keep() {
    const clean = same(saved, read());
    form.dispatchEvent(new CustomEvent("draft", { detail: { clean } }));
    if (clean) notice.hidden = true;
    const values = read();
    for (const name of untouched()) delete values[name];
    try {
      for (const store of STORES) clean ? store.removeItem(key) : store.setItem(key, JSON.stringify(values));
    } catch {
      toast("This browser has no room to keep your unsaved text. Save before you leave.", "bad");
    }
  }

  // A field may lie outside its form's element.
  document.addEventListener("input", ({ target }) => (target.form ?? target) === form && keep());
  form.addEventListener("stored", ({ detail: { field, value } }) => {
    const follows = untouched().includes(field.name);
    saved[field.name] = value;
    if (follows) fill({ [field.name]: value });
  });
  notice.querySelector("[data-discard]").onclick = () => fill(saved);
  const draft = JSON.parse(STORES[0].getItem(key) ?? STORES[1].getItem(key));
  if (draft) {
    // With its `based_on`, so that saving it over a newer version asks first.
    notice.hidden = false;
    fill(same(saved, { ...saved, ...draft }) ? saved : draft);
  }

  return {
    read,
    untouched,
    /** What was typed while `values` were on their way is still a draft. */
    settle(values) {
      saved = values;
      notice.hidden = true;
      keep();
    },
  };
}
