// Talking to the server about files. A path is kept percent-encoded, since a name need not be UTF-8.
import { csrfToken } from "../ui.js";

export const place = document.getElementById("place").dataset;
export const join = (...paths) => paths.filter(Boolean).join("/");
export const parent = (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));
export const base = (path) => path.slice(path.lastIndexOf("/") + 1);
export const encode = (path) => path.split("/").map(encodeURIComponent).join("/");

const AWAY = "Readyroom does not answer. Try again in a moment.";
const SIGNED_OUT = "You are signed out. Sign in again in another tab, then repeat this.";

export class Refusal extends Error {
  constructor(status, body) {
    let answer = {};
    try {
      answer = JSON.parse(body);
    } catch {
      // A proxy answered, in its own words.
    }
    super(answer.detail ?? `That did not work (error ${status}).`);
    Object.assign(this, { status, answer });
  }
}

/** Resolves to the answer's text. `progress` hears how many bytes of `body` are sent. */
export function send(method, url, { body, progress, signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, url);
    request.setRequestHeader("Accept", "application/json");
    request.setRequestHeader("X-CSRFToken", csrfToken());
    if (body instanceof Blob) request.setRequestHeader("Content-Type", "application/octet-stream");
    if (progress) request.upload.onprogress = (event) => progress(event.loaded);
    signal?.addEventListener("abort", abort);
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    request.onabort = () => reject(signal?.reason ?? new Error(AWAY));
    request.onerror = () => reject(new Error(AWAY));
    request.onload = () => {
      // The only redirect is to the sign-in page, whose 200 is no success.
      if (new URL(request.responseURL).pathname !== url.split("?")[0]) reject(new Error(SIGNED_OUT));
      else if (request.status >= 400) reject(new Refusal(request.status, request.response));
      else resolve(request.response);
    };
    request.send(body);
  });
}
