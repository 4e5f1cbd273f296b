// A process that has died announces nothing, so this page asks. With no answer, its last one is withdrawn.
import { morph, parse } from "./morph.js";

const shown = document.getElementById("status");

setInterval(async () => {
  if (document.hidden) return;
  const fresh = await fetch(location.pathname, { signal: AbortSignal.timeout(30_000) })
    .then(async (response) => parse(await response.text()).getElementById("status"))
    .catch(() => null);
  if (fresh) morph(shown, fresh);
  shown.hidden = !fresh;
  document.getElementById("no-answer").hidden = Boolean(fresh);
}, 5000);
