// The side panel and the banners. Everything that people typed is set as text, never as markup.

export const TOOLS = {
  assist: { key: "A", name: "Assist", hint: "Drag a box around the lesion." },
  polygon: { key: "P", name: "Polygon", hint: "Click around the lesion, then on the first point." },
  brush: { key: "B", name: "Brush", hint: "Paint the lesion. Esc starts another; [ and ] change the size." },
  eraser: { key: "E", name: "Eraser", hint: "Erases from the selected brush outline." },
  box: { key: "R", name: "Box", hint: "Drag a box." },
  patch: { key: "Q", name: "Patch", hint: "Click to place a patch. Click its middle to give it the chosen label; Shift-click deletes it." },
  point: { key: "K", name: "Landmark", hint: "Click on the landmark." },
  select: { key: "V", name: "Adjust", hint: "Click an outline, then drag its points or choose another label." },
};

const SAVE_STATES = {
  untouched: ["", "Nothing to save"],
  submitted: ["good", "Submitted"],
  saving: ["", "Saving…"],
  saved: ["good", "Draft saved"],
  offline: ["warn", "Not sent yet: kept on this computer"],
  signedOut: ["bad", "Signed out: kept on this computer"],
};
const ORIGINS = { assisted: "assisted", carried: "carried", model: "from a model", imported: "imported" };

export const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function swatch(colour) {
  const node = element("i", { className: "swatch" });
  node.style.background = colour;
  return node;
}

const grow = (text) => element("span", { className: "grow", textContent: text });
const keycap = (key) => key && element("kbd", { textContent: key });
const choice = (pressed, onclick, ...children) => element("button", { ariaPressed: `${pressed}`, onclick }, ...children);

// Keeps the keyboard's place when a list is drawn again.
function fill(container, children) {
  const focused = [...container.children].indexOf(document.activeElement);
  container.replaceChildren(...children);
  container.children[focused]?.focus();
}

// Keys 1 to 9 and 0 go to the first ten labels.
export const keyOfLabel = (position) => (position < 10 ? `${(position + 1) % 10}` : "");

export function showLabels(offered, isChosen, choose) {
  const buttons = offered.map((label, position) =>
    choice(isChosen(label), () => choose(label), swatch(label.colour), grow(label.name), keycap(keyOfLabel(position))),
  );
  const ofFrame = (_, position) => offered[position].kind === "frame";
  fill(byId("labels"), buttons.filter((...entry) => !ofFrame(...entry)));
  fill(byId("classes"), buttons.filter(ofFrame));
  byId("classes-section").hidden = !buttons.some(ofFrame);
}

export function showTools(tools, current, choose) {
  const button = (tool) => choice(tool === current, () => choose(tool), TOOLS[tool].name, keycap(TOOLS[tool].key));
  fill(byId("tools"), tools.map(button));
}

export function showRegions(regions, labels, { select, remove }) {
  const rows = regions.map(({ id, label, selected, made }) => {
    const { name, colour } = labels.get(label) ?? { name: "No label" };
    const origin = ORIGINS[made?.origin] && element("span", { className: "hint", textContent: ORIGINS[made.origin] });
    const bin = element("button", { textContent: "✕", ariaLabel: `Delete ${name}`, onclick: () => remove(id) });
    return element("li", {}, choice(selected, () => select(id), swatch(colour), grow(name), origin), bin);
  });
  const nothing = element("li", { className: "hint", textContent: "Nothing outlined." });
  byId("regions").replaceChildren(...(rows.length ? rows : [nothing]));
}

export function showHistory(entries, open) {
  const when = (at) => new Date(at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const button = (entry) =>
    element("button", { onclick: () => open(entry) }, grow(entry.title), element("span", { className: "hint", textContent: when(entry.at) }));
  const history = byId("history");
  history.hidden = entries.length === 0;
  history.open = entries.some((entry) => entry.key);
  history.querySelector("div").replaceChildren(...entries.map(button));
}

export function showSaveState(state) {
  const [tone, text] = SAVE_STATES[state];
  Object.assign(byId("save-state"), { className: `pill ${tone}`, textContent: text });
  byId("sign-in").hidden = state !== "signedOut";
}

export function banner(id, text) {
  (byId(id).querySelector("span") ?? byId(id)).textContent = text ?? "";
  byId(id).hidden = !text;
}

export function hint(text) {
  byId("tool-hint").textContent = text;
}
