// Sending one form reloads the page. What was typed in its other forms comes back, marked as
// unsaved, and so does what was typed in a form that was refused.

const STORE = "unsaved";
const KEPT_FOR_MS = 10 * 60 * 1000;
const BOOKKEEPING = /^(csrfmiddlewaretoken$|form_key$|form_round$|seen-)/;

const postedForms = () => [...document.querySelectorAll("form[method=post]")];
const isToggle = (control) => ["checkbox", "radio"].includes(control.type);
const nameOf = (control) => (isToggle(control) ? `${control.name}=${control.value}` : control.name);
const seenOf = (control) => control.form.elements[`seen-${control.name}`];

function controlsOf(form) {
  const isKept = (control) =>
    control.matches("input[name], select[name], textarea[name]") &&
    !control.matches("[type=hidden], [type=password], [type=file], [multiple], [autocomplete=off]");
  return [...form.elements].filter(isKept);
}

// Forms that share an address differ in their fields.
function identityOf(form) {
  const hidden = [...form.querySelectorAll("[type=hidden]")].filter(({ name }) => !BOOKKEEPING.test(name));
  return JSON.stringify([
    document.body.dataset.member,
    form.getAttribute("action") ?? location.pathname,
    hidden.map(({ name, value }) => [name, value]),
    controlsOf(form)[0]?.name,
  ]);
}

function isChanged(control) {
  if (isToggle(control)) return control.checked !== control.defaultChecked;
  if (!control.options) return control.value !== control.defaultValue;
  return control.selectedIndex !== Math.max([...control.options].findIndex((one) => one.defaultSelected), 0);
}

function editsIn(form) {
  return controlsOf(form).filter(isChanged).map((control) => ({
    name: nameOf(control),
    value: isToggle(control) ? control.checked : control.value,
    seen: seenOf(control)?.value,
  }));
}

function restore(form, edits) {
  for (const control of controlsOf(form)) {
    const edit = edits.find(({ name }) => name === nameOf(control));
    if (!edit) continue;
    control[isToggle(control) ? "checked" : "value"] = edit.value;
    // The edit is as old as the page that it was typed on. A tick cannot clash with anything.
    if (seenOf(control) && control.type !== "checkbox") seenOf(control).value = edit.seen;
  }
}

function markUnsaved(form) {
  if (!editsIn(form).length) return;
  const mark = Object.assign(document.createElement("span"), { className: "pill warn", textContent: "Unsaved" });
  (form.querySelector("button") ?? form.lastElementChild).before(mark, " ");
  form.closest("details")?.setAttribute("open", "");
}

const load = () => JSON.parse(sessionStorage.getItem(STORE) ?? "{}");
const store = (entries) => sessionStorage.setItem(STORE, JSON.stringify(entries));

function keep(event) {
  if (event.defaultPrevented) return;
  const entries = load();
  for (const form of postedForms()) {
    const edits = editsIn(form);
    if (edits.length) entries[identityOf(form)] = { edits, wasSent: form === event.target, at: Date.now() };
  }
  store(entries);
}

function bringBack() {
  const entries = Object.entries(load()).filter(([, { at }]) => Date.now() < at + KEPT_FOR_MS);
  const forms = new Map(postedForms().map((form) => [identityOf(form), form]));
  const wasRefused = document.querySelector("main > .notice.error");
  for (const [identity, { edits, wasSent }] of entries) {
    if (!forms.has(identity) || (wasSent && !wasRefused)) continue;
    restore(forms.get(identity), edits);
    markUnsaved(forms.get(identity));
  }
  // The rest wait, as a page that asks a question may come between.
  store(Object.fromEntries(entries.filter(([identity, { wasSent }]) => !wasSent && !forms.has(identity))));
}

// A part of the page that shows progress is drawn again and again, with any form that it holds.
let beforeSwap = new Map();
document.addEventListener("htmx:beforeSwap", () => {
  beforeSwap = new Map(postedForms().map((form) => [identityOf(form), { form, edits: editsIn(form) }]));
});
document.addEventListener("htmx:afterSwap", () => {
  for (const form of postedForms()) {
    const earlier = beforeSwap.get(identityOf(form));
    if (earlier && earlier.form !== form) restore(form, earlier.edits);
  }
});

if (document.body.dataset.member) {
  bringBack();
  window.addEventListener("submit", keep);
  // A row's action may be a link to a page that asks first.
  window.addEventListener("click", (event) => event.target.closest("td a") && keep(event));
} else {
  // Signed out, perhaps on a shared computer.
  sessionStorage.clear();
}
