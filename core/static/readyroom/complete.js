// A list of completions at the caret of a textarea. Arrows choose, Enter or Tab takes, Escape closes.
//
//   complete(textarea, [{ pattern: MENTION, options: (typed) => matching(people, typed) }]);
//
// `pattern` ends in `$` and is tried on the line up to the caret; the first source that matches is asked.
// `options` gives, or promises, a list of { value, label?, detail?, after? }. The value replaces the match,
// followed by `after` (a space unless given). With `after: ""` the list opens again, as a folder needs.

export const MENTION = /(?<![\w@/=+%])@[\w-]*$/;
const SHOWN = 50;
let lists = 0;

document.head.append(element("link", { rel: "stylesheet", href: new URL("complete.css", import.meta.url) }));

/** Those that contain what was typed, after those that start with it. */
export function matching(options, typed) {
  const wanted = typed.toLowerCase().replace(/^@/, "");
  const place = (option) => option.value.toLowerCase().replace(/^@/, "").indexOf(wanted);
  return [...options.filter((each) => place(each) === 0), ...options.filter((each) => place(each) > 0)];
}

export function complete(field, sources) {
  const list = element("ul", { className: "complete", id: `complete-${++lists}`, popover: "manual" });
  Object.assign(list, { role: "listbox", ariaLabel: "Completions" });
  field.after(list);
  field.setAttribute("aria-autocomplete", "list");
  field.setAttribute("aria-controls", list.id);
  let offered = [];
  let chosen = 0;
  let start = 0;
  let asked = 0;

  function close() {
    asked++;
    offered = [];
    if (list.isConnected) list.togglePopover(false);
    field.removeAttribute("aria-activedescendant");
  }

  async function offer() {
    const before = field.value.slice(0, field.selectionStart);
    const line = before.slice(before.lastIndexOf("\n") + 1).slice(-500);
    const source = sources.find(({ pattern }) => pattern.test(line));
    if (!source) return close();
    const [typed] = line.match(source.pattern);
    const turn = ++asked;
    const options = await source.options(typed);
    if (turn !== asked) return;
    if (!options.length) return close();
    offered = options.slice(0, SHOWN);
    start = before.length - typed.length;
    list.replaceChildren(...offered.map((option, index) => row(option, `${list.id}-${index}`)));
    list.togglePopover(true);
    place(list, field, start);
    choose(0);
  }

  function choose(index) {
    chosen = (index + offered.length) % offered.length;
    [...list.children].forEach((item, each) => (item.ariaSelected = each === chosen));
    list.children[chosen].scrollIntoView({ block: "nearest" });
    field.setAttribute("aria-activedescendant", list.children[chosen].id);
  }

  function take({ value, after = " " }) {
    field.setSelectionRange(start, field.selectionEnd);
    close();
    // Unlike setting the value, this can be undone and tells the page's listeners.
    document.execCommand("insertText", false, value + after);
  }

  function press(event) {
    if (!offered.length || event.isComposing) return;
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) return close();
    if (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "ArrowDown") choose(chosen + 1);
    else if (event.key === "ArrowUp") choose(chosen - 1);
    else if (event.key === "Enter" || event.key === "Tab") take(offered[chosen]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  field.addEventListener("input", offer);
  field.addEventListener("keydown", press, { capture: true });
  field.addEventListener("blur", close);
  field.addEventListener("pointerdown", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The field keeps the focus.
  list.addEventListener("click", ({ target }) => {
    const index = [...list.children].indexOf(target.closest("li"));
    if (index >= 0) take(offered[index]);
  });
}

function row({ value, label = value, detail = "" }, id) {
  const item = element("li", { id, role: "option" });
  item.append(element("b", { textContent: label }), element("span", { textContent: detail }));
  return item;
}

/** A textarea does not tell where a character is, so its text is laid out again in a copy. */
function place(list, field, index) {
  const style = getComputedStyle(field);
  const copy = element("div", { className: "complete-copy", textContent: field.value.slice(0, index) });
  for (const name of ["font", "padding", "letterSpacing", "tabSize"]) copy.style[name] = style[name];
  copy.style.width = `${field.clientWidth}px`;
  const mark = copy.appendChild(element("span", { textContent: "@" }));
  document.body.append(copy);
  const box = field.getBoundingClientRect();
  const left = box.left + mark.offsetLeft - field.scrollLeft;
  const top = box.top + mark.offsetTop - field.scrollTop;
  const below = top + mark.offsetHeight + 6;
  copy.remove();
  list.style.left = `${Math.max(8, Math.min(left, innerWidth - list.offsetWidth - 8))}px`;
  list.style.top = `${below + list.offsetHeight < innerHeight ? below : top - list.offsetHeight - 6}px`;
}

function element(name, properties) {
  return Object.assign(document.createElement(name), properties);
}
