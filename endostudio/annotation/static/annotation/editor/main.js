// The editor page: one frame after another, with no page load between them.
import { api } from "../../platform/api.js";
import { stopClip, toggleClip } from "./clip.js";
import * as panel from "./panel.js";
import { Drafts, Sitting } from "./saving.js";
import { Workbench } from "./workbench.js";

const KEEP_AFTER_MS = 120;
const PREFETCH_AFTER_MS = 60;
const FRESH_FOR_MS = 5 * 60_000;
const LONGEST_CARRY_MS = 20_000;

const start = JSON.parse(panel.byId("start").textContent);
const correcting = Boolean(start.afterCorrecting);
const drafts = new Drafts(document.body.dataset.member, panel.showSaveState);
const visited = [];
const passed = [];
let bench, sitting, shown, coming, fetchedAt, keepTimer, conflict;
let heldAhead = [];
let answered = 0;
let busy = true;

// The picture is fetched with its frame, so that the switch waits for nothing.
async function withPicture(frame) {
  const picture = await fetch(frame.image);
  if (!picture.ok) throw new Error("The picture could not be loaded.");
  return { frame, imageUrl: URL.createObjectURL(await picture.blob()) };
}

async function fetchNext() {
  fetchedAt = Date.now();
  const { next } = await api("POST", `editor/${shown.frame.id}/next/`, { patient: start.patient, passed });
  heldAhead = next ? [next.id] : [];
  return next && withPicture(next);
}

async function show(next, results = next.frame.results) {
  if (shown && shown !== next) URL.revokeObjectURL(shown.imageUrl);
  const { frame } = (shown = next);
  stopClip();
  delete document.body.dataset.drawable;
  await bench.show(frame, next.imageUrl, results);
  sitting = new Sitting(frame, correcting);
  sitting.payload(bench.results());

  panel.byId("title").textContent = frame.title;
  panel.byId("back").href = frame.grid;
  panel.byId("finished").hidden = panel.byId("conflict").hidden = true;
  document.querySelector("[data-do=play]").hidden = !frame.video;
  document.querySelector("[data-do=carry]").hidden = !frame.video || correcting;
  panel.banner("notice", frame.notice);
  panel.showHistory(frame.history, (entry) => act(() => reopen(entry)));
  if (!drafts.failing) panel.showSaveState(frame.draft ? "saved" : frame.version ? "submitted" : "untouched");
  document.body.dataset.drawable = frame.id;
  if (correcting) return;
  history.replaceState(null, "", frame.url + location.search);
  // Once this frame has been painted, so that fetching the next does not hold it up.
  coming = new Promise((resolve) => setTimeout(resolve, PREFETCH_AFTER_MS)).then(fetchNext);
  coming.catch(() => {});
}

// What is on screen becomes a draft of its own first, so that looking back loses nothing.
async function reopen(entry) {
  keep();
  const frame = { ...shown.frame, version: sitting.fields.base_version, draft: entry.key ? entry : null };
  await show(Object.assign(shown, { frame }), entry.results);
  sitting.content = null;
  keep();
}

function keep() {
  clearTimeout(keepTimer);
  if (!bench.frame) return;
  const before = sitting.fields.sequence;
  const payload = sitting.payload(bench.results());
  if (payload.sequence !== before) drafts.keep(sitting.frame, payload);
}

function keepSoon() {
  clearTimeout(keepTimer);
  keepTimer = setTimeout(() => (bench.canvas.isMidStroke ? keepSoon() : keep()), KEEP_AFTER_MS);
}

async function submit(answer = {}) {
  if (!bench.frame) throw new Error("This frame did not open. Reload the page.");
  await bench.canvas.finishDrawing();
  keep();
  const payload = { ...sitting.payload(bench.results()), ...shown.frame.seen, ...answer };
  let saved;
  try {
    saved = await api("POST", `editor/${shown.frame.id}/submit/`, payload);
  } catch (error) {
    if (!error.body?.current_version) throw error;
    conflict = { version: error.body.current_version, answer };
    drafts.drop(payload.key);
    panel.byId("conflict").hidden = false;
    return;
  }
  drafts.drop(payload.key);
  sitting.buildOn(saved.version);
  sitting.fields.seconds = 0;
  panel.showSaveState("submitted");
  if (correcting) return location.assign(start.afterCorrecting);
  if (!shown.frame.version) panel.byId("tally").textContent = `${(answered += 1)} answered`;
  if (saved.carrying) await waitForCarry(saved.carrying);
  await advance();
}

async function waitForCarry(job) {
  panel.banner("notice", "Carrying the outline to the neighbouring frames…");
  for (const deadline = Date.now() + LONGEST_CARRY_MS; Date.now() < deadline; ) {
    const { state, error } = await api("GET", `jobs/${job}/`);
    if (state === "failed") panel.banner("problem", `Your answer is saved, but was not carried. ${error}`);
    if (state !== "queued" && state !== "running") break;
    await new Promise((resolve) => setTimeout(resolve, 150));
  }
  await coming.catch(() => {});
  coming = fetchNext();
}

async function advance() {
  // After a long break the frame fetched ahead may be someone else's, or have a new mask.
  const next = await (Date.now() - fetchedAt > FRESH_FOR_MS ? fetchNext() : coming.catch(fetchNext));
  visited.push(shown.frame.id);
  if (next) return show(next);
  panel.banner("notice", "");
  panel.byId("finished").hidden = false;
}

async function open(id) {
  keep();
  await drafts.send();
  await show(await withPicture(await api("GET", `editor/${id}/`)));
}

const actions = {
  submit: () => submit(),
  noFinding: () => submit({ no_finding: true }),
  carry: () => shown.frame.video && submit({ carry: !correcting }),
  async skip() {
    if (correcting) return;
    keep();
    await api("POST", `editor/${shown.frame.id}/skip/`);
    passed.push(shown.frame.id);
    await advance();
  },
  async previous() {
    if (!visited.length) return;
    await open(visited.at(-1));
    visited.pop();
  },
  overrule() {
    sitting.buildOn(conflict.version);
    return submit(conflict.answer);
  },
  reload: () => location.reload(),
  play: () => void (shown.frame.video && toggleClip(shown.frame)),
  accept: () => bench.acceptProposals(),
  dismiss: () => bench.dismissProposals(),
  undo: () => bench.canvas.undo(),
  remove: () => bench.canvas.removeSelected(),
};

// One action at a time: a held or doubled key must not answer a frame that nobody has seen.
async function act(action) {
  if (busy) return;
  busy = true;
  panel.banner("problem", "");
  try {
    await action();
  } catch (error) {
    if (error.signedOut) panel.showSaveState("signedOut");
    const lost = error.signedOut ? "You were signed out." : error.worthRetrying && error.message;
    panel.banner("problem", lost ? `${lost} Your drawing is kept: try again once you are back.` : error.message);
  } finally {
    busy = false;
  }
}

const KEYS = {
  Enter: "submit",
  N: "noFinding",
  C: "carry",
  S: "skip",
  ArrowLeft: "previous",
  " ": "play",
  Y: "accept",
  X: "dismiss",
  Delete: "remove",
};

function actionFor(event) {
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  if (!panel.byId("finished").hidden) return key === "ArrowLeft" && actions.previous;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return actions.submit;
  if (event.ctrlKey || event.metaKey || event.altKey) return null;
  // Someone who tabbed to a control presses it with these.
  if ((key === "Enter" || key === " ") && event.target.matches("button, a, summary")) return null;
  if (key in KEYS) return actions[KEYS[key]];
  const tool = Object.keys(panel.TOOLS).find((name) => panel.TOOLS[name].key === key);
  if (tool) return () => bench.chooseTool(tool);
  if (!/^\d$/.test(key)) return null;
  const label = bench.offered.find((_, position) => panel.keyOfLabel(position) === key);
  return () => label && bench.chooseLabel(label);
}

function listen() {
  // In the capturing phase, ahead of Label Studio's own keys.
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") bench.assist.finish();
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) act(action);
  }, true);
  document.addEventListener("click", (event) => {
    const name = event.target.closest("[data-do]")?.dataset.do;
    if (name) act(actions[name]);
  });
  // A clicked button must not keep the focus, or Enter would press it again and not submit.
  document.addEventListener("mousedown", (event) => {
    if (event.target.closest(".chrome :is(button, summary)")) event.preventDefault();
    if (event.target.closest("#canvas canvas")) document.activeElement.blur();
  });
  for (const type of ["pointermove", "keydown"]) document.addEventListener(type, () => sitting.noteActivity());

  window.addEventListener("beforeunload", (event) => {
    keep();
    if (drafts.pending && drafts.onlyInMemory) event.preventDefault();
  });
  window.addEventListener("pagehide", () => {
    keep();
    drafts.send({ keepalive: true });
    api("POST", `editor/${shown.frame.id}/leave/`, { held: heldAhead }, { keepalive: true }).catch(() => {});
  });
}

try {
  // Work that an earlier tab could not send goes first, so that this page opens with it.
  const hadUnsent = drafts.has(start.frame.id);
  await drafts.send();
  if (hadUnsent && !drafts.has(start.frame.id)) {
    location.reload();
  } else {
    const first = withPicture(start.frame);
    bench = await Workbench.create({ assistOff: start.assistOff, onChange: keepSoon });
    await show(await first);
    listen();
    busy = false;
  }
} catch (error) {
  panel.banner("problem", `The editor could not start. ${error.message}`);
  throw error;
}
