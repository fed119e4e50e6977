// The browser's half of "a form acts once": see submissions/repeats.py for the server's.

// The second half of a double click may land on the next page, on another frame's Accept or on
// the link that leaves a secret behind. The server cannot tell that from a new wish.
let hasSeenFirstClick = false;
window.addEventListener("click", (event) => {
  if (event.detail <= 1) {
    hasSeenFirstClick = true;
    return;
  }
  // A button that is meant to be pressed again and again says so. Label Studio's are its own.
  const actsOnce = event.target.closest("button:not([data-repeats], #canvas *)");
  if (hasSeenFirstClick && !actsOnce) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}, { capture: true });

// Once a form has had its answer and is still on screen, sending it again is a new act.
function startNextRound(form) {
  const field = form.querySelector("[name=form_round]") ?? form.appendChild(
    Object.assign(document.createElement("input"), { type: "hidden", name: "form_round", value: 0 }),
  );
  field.value = Number(field.value) + 1;
}

window.addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  hasSeenFirstClick = false;
  document.querySelectorAll("form[method=post]").forEach(startNextRound);
});

let answers = 0;
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "post") detail.parameters.form_round = `htmx-${answers}`;
});
document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  // Not at once: a request that htmx queued behind this one belongs to the same round.
  if (detail.requestConfig.verb === "post") setTimeout(() => (answers += 1));
});
