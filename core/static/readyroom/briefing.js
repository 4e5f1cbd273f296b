// Completion of agents and of the user's files in the briefing editor.
import "./editor.js";
import "./schedule.js";
import { MENTION, complete, matching } from "./complete.js";

const ROOT = "/data/";
// The last path on the line. It may have spaces.
const PATH = /(?<![\w/.:-])\/data\/(?!.*[\s"'`]\/data\/)[^"`]*$/;
const PLAIN = /^[\p{L}\p{N}_./+-]+$/u;

const form = document.getElementById("editor");
const field = form.elements.content;
const agents = JSON.parse(document.getElementById("agents").textContent);
let fruitless = null;

async function files(typed) {
  if (fruitless && typed.startsWith(fruitless)) return [];
  const before = field.value.slice(0, field.selectionStart - typed.length);
  const query = new URLSearchParams({ start: typed.slice(ROOT.length) });
  const answer = await fetch(`${form.dataset.paths}?${query}`).then((response) => response.json()).catch(() => null);
  if (!answer) return [];
  if (!answer.paths.length) fruitless = typed;
  // A name that is typed in full is not offered, so that Enter begins a new line.
  return answer.paths.filter((path) => ROOT + path !== typed).map((path) => {
    const label = path.match(/[^/]+\/?$/)[0];
    if (path.endsWith("/")) return { value: ROOT + path, label, detail: "Folder", after: "" };
    const opened = before.match(/["'`]$/)?.[0];
    if (opened) return { value: ROOT + path, label, after: field.value[field.selectionEnd] === opened ? "" : opened };
    return { value: quoted(ROOT + path, before), label };
  });
}

/** So that a name with spaces or symbols stays one name: to the shell in a fenced block, else to a reader. */
function quoted(path, before) {
  if (PLAIN.test(path)) return path;
  const fenced = (before.match(/^\s*(```|~~~)/gm) ?? []).length % 2;
  if (fenced) return `'${path.replaceAll("'", "'\\''")}'`;
  return path.includes("`") ? `\`\` ${path} \`\`` : `\`${path}\``;
}

field.addEventListener("focus", () => (fruitless = null));
complete(field, [
  { pattern: MENTION, options: (typed) => matching(agents, typed) },
  { pattern: PATH, options: files },
]);
