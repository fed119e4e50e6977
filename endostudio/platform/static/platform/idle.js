// Tells the server that someone is still here, and covers the page once the sign-in has ended.
// The page stays as it is underneath, so that nothing drawn or typed is lost.
import { csrfToken, idleSeconds, send } from "./api.js";

const SOON_MS = 2000;

const template = document.getElementById("signed-out");
let cover;

// Halving the wait means that the last input is always reported before the time is up.
const halfwayTo = (secondsLeft) => Date.now() + secondsLeft * 500;

function setCovered(covered) {
  if (covered && !cover) {
    cover = document.body.appendChild(template.content.firstElementChild.cloneNode(true));
    cover.showModal();
  } else if (!covered && cover) {
    for (const field of document.getElementsByName("csrfmiddlewaretoken")) field.value = csrfToken();
    cover.remove();
    cover = undefined;
  }
}

async function watch() {
  let askAt = halfwayTo(template.dataset.seconds);
  for (;;) {
    // By the clock, as timers stand still while a laptop sleeps.
    await new Promise((resolve) => setTimeout(resolve, cover ? SOON_MS : SOON_MS / 4));
    if (Date.now() < askAt) continue;
    try {
      const response = await send("GET", template.dataset.url, { signal: AbortSignal.timeout(10_000) });
      const session = await response.json();
      setCovered(String(session.user) !== template.dataset.user);
      if (!cover) askAt = halfwayTo(session.seconds_left);
    } catch (error) {
      // With no network the page stays open for as long as someone goes on using it.
      if (error.signedOut || idleSeconds() >= template.dataset.seconds) setCovered(true);
      askAt = Date.now() + SOON_MS;
    }
  }
}

if (template) {
  watch();
  // The page's shortcuts must not act on what cannot be seen, nor Escape lift the cover.
  window.addEventListener("keydown", (event) => {
    if (!cover) return;
    event.stopImmediatePropagation();
    if (event.key === "Escape") event.preventDefault();
  }, { capture: true });
}
