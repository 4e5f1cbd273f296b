// Settings, and the pages that lead in.
import { on } from "./ui.js";

// The server takes it for a user who has no time zone yet.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `readyroom-zone=${zone}; path=/; samesite=lax`;

const offer = document.getElementById("browser-zone");
const field = document.getElementById("id_time_zone");
if (offer && !isHere(field.value)) {
  offer.querySelector("span").textContent = `Use this browser's zone, ${zone}`;
  offer.hidden = false;
  offer.onclick = () => {
    field.value = zone;
    field.form.requestSubmit();
  };
}

/** A zone may have two names, such as Asia/Kolkata and Asia/Calcutta. */
function isHere(name) {
  try {
    return Intl.DateTimeFormat("en", { timeZone: name || "UTC" }).resolvedOptions().timeZone === zone;
  } catch {
    return false;
  }
}

const secret = document.querySelector("[data-shown-once]");
if (secret) {
  secret.select();
  // So that a reload asks for the page, and does not make another secret.
  history.replaceState(null, "", secret.dataset.shownOnce);
}

const toFault = () => document.querySelector("[aria-invalid=true], [role=alert] ~ .field [type=password]")?.focus();
toFault();
on("htmx:afterRequest", "#source", toFault);

on("submit", "form[data-slow]", (form) => {
  const button = form.querySelector("button");
  button.ariaDisabled = true;
  addEventListener("pagehide", () => (button.ariaDisabled = null));
});
