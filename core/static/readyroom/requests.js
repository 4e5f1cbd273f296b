// Requests of the run page and the board. Each rejects with an error whose message is for the user.
import { parse } from "./morph.js";
import { csrfToken } from "./ui.js";

/** The first element of the HTML at `path`. */
export async function fragment(path, query = {}) {
  const response = await request(`${path}?${new URLSearchParams(query)}`);
  return parse(await response.text()).firstElementChild;
}

export const post = (path, fields) => request(path, { method: "POST", body: new URLSearchParams(fields) });

async function request(url, options) {
  const headers = { Accept: "application/json", "X-CSRFToken": csrfToken() };
  const response = await fetch(url, { headers, redirect: "manual", ...options }).catch(() => {
    throw new Error("Readyroom does not answer. Try again in a moment.");
  });
  if (response.ok) return response;
  if (response.type === "opaqueredirect") throw new Error("You are signed out. Reload the page to sign in.");
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `That did not work (error ${response.status}).`);
}

/** Runs `job` one call at a time. Calls made meanwhile become one more. */
export function inTurn(job) {
  let busy = false;
  let owed = false;
  return async () => {
    owed = true;
    if (busy) return;
    busy = true;
    try {
      while (owed) {
        owed = false;
        await job();
      }
    } finally {
      busy = false;
    }
  };
}

/** Put `item` among the children of `list`, which are in the order of their `data-number`. */
export function insertInOrder(list, item) {
  let before = list.lastElementChild;
  while (before && numberOf(before) > numberOf(item)) before = before.previousElementSibling;
  list.insertBefore(item, before ? before.nextSibling : list.firstChild);
}

export const numberOf = (item) => Number(item.dataset.number);
export const numbered = (list, number) => list.querySelector(`:scope > [data-number="${number}"]`);
