// The frame on screen: its drawing, the chosen label and tool, and its proposals.
import { Assist } from "./assist.js";
import { Canvas } from "./canvas.js";
import { isSameFinding } from "./footprint.js";
import { LabelChoice } from "./label-choice.js";
import { placeLandmarks } from "./landmarks.js";
import { selectMasksByClick } from "./mask-clicks.js";
import { Overlay } from "./overlay.js";
import * as panel from "./panel.js";
import { Patches } from "./patches.js";
import { isBox, isClass, isMask, isOpen, isPoint, labelOf, withLabel } from "./results.js";
import { Tags } from "./tags.js";

const REGION_TOOLS = ["assist", "polygon", "brush", "box", "patch"];
const NO_LABEL = { name: "No label" };

const classResult = (label, from = { type: "choices" }) => ({ ...withLabel(from, label), id: `class-${label}` });
const oneClassEach = (result) => (isClass(result) ? result.value.choices.map((label) => classResult(label, result)) : [result]);

export class Workbench {
  frame = null;
  // Null while nothing can be drawn.
  tool = null;
  #classes = [];
  #proposals = [];
  #dismissedOn;
  // The place of each shape that the frame opened with, so that an untouched answer is sent as it came.
  #order;
  #isReadOnly;
  #emptyText;
  #regionTool;
  #shown;

  static async create({ assistOff, onChange }) {
    const bench = Object.assign(new Workbench(), { assistOff, onChange });
    bench.canvas = await Canvas.create(panel.byId("canvas"), () => bench.#changed());
    bench.overlay = new Overlay(bench.canvas);
    bench.tags = new Tags(bench.canvas);
    panel.byId("canvas").addEventListener("pointerdown", (event) => bench.#pressed(event), true);
    bench.assist = new Assist(bench, panel.hint);
    bench.patches = new Patches(bench);
    placeLandmarks(bench);
    selectMasksByClick(bench);
    // Selecting a shape is not a change to the drawing, so Label Studio does not announce it.
    for (const type of ["pointerup", "keyup"]) {
      document.addEventListener(type, () => setTimeout(() => bench.refresh(), 30));
    }
    return bench;
  }

  // `isAnswer` says that the results were submitted, so that having none means "no finding".
  async show(frame, imageUrl, results, { isAnswer = false, isReadOnly = false } = {}) {
    this.frame = this.tool = this.#shown = null;
    this.assist.abandon();
    this.overlay.clear();
    this.tags.draw([]);
    this.labels = new Map(frame.labels.map((label) => [label.id, label]));
    this.offered = frame.labels.filter((label) => label.offered);
    const opening = results.flatMap(oneClassEach);
    this.#order = new Map(opening.map(({ id }, position) => [id, position]));
    this.#classes = opening.filter(isClass);
    this.#isReadOnly = isReadOnly;
    this.#emptyText = isAnswer && !results.length ? "Answered “No finding”." : "Nothing outlined.";
    await this.canvas.show(frame, imageUrl, opening.filter((result) => !isClass(result)), isReadOnly);
    this.frame = frame;
    this.choice = new LabelChoice(this.canvas);
    this.#offerProposals();
    this.#regionTool ??= frame.tools.includes("patch") ? "patch" : (localStorage.tool ?? "polygon");
    const unfinished = opening.find(isOpen);
    this.choice.take((unfinished ?? this.#unlabelled()[0])?.id);
    this.#equip(unfinished ? "polygon" : this.#regionTool);
  }

  results() {
    const place = ({ id }) => this.#order.get(id) ?? this.#order.size;
    return [...this.canvas.results(), ...this.#classes].sort((a, b) => place(a) - place(b));
  }

  // The shapes that this one would duplicate.
  sameAs(result) {
    return this.canvas.results().filter((drawn) => !isOpen(drawn) && isSameFinding(drawn, result));
  }

  namesOf(results) {
    return [...new Set(results.map((result) => `“${this.#lookOf(result).name}”`))].join(" and ");
  }

  #lookOf(result) {
    return this.labels.get(labelOf(result)) ?? NO_LABEL;
  }

  #unlabelled() {
    return this.canvas.results().filter((result) => !labelOf(result));
  }

  // Throws, with what to do, unless the screen shows a finished answer.
  requireComplete() {
    const { choice } = this;
    const [unlabelled] = this.#unlabelled();
    choice.follow();
    try {
      if (this.assist.isAwaited) {
        this.assist.abandon();
        throw new Error("The assisted outline had not come yet, and is left out. Draw it, or submit again.");
      }
      if (this.canvas.reveal()) throw new Error("The outlines were hidden. Check them, then submit again.");
      if (choice.doubt?.drawnSince.length) throw new Error("First say which shape the label was meant for.");
      if (unlabelled) {
        choice.take(unlabelled.id);
        throw new Error(`The highlighted ${this.#nounFor(unlabelled)} has no label. Choose its label, or delete it.`);
      }
      const unused = this.canvas.results().length > 0 && choice.unusedLabel;
      if (unused) {
        choice.chooseNext(null);
        throw new Error(`You chose “${unused.name}”, but gave it to nothing. Click a shape and choose it again, or submit as shown.`);
      }
    } finally {
      this.refresh();
    }
  }

  get tools() {
    const offers = (kind) => this.offered.some((label) => label.kind === kind);
    const outlining = ["assist", ...this.frame.tools.flatMap((tool) => (tool === "brush" ? [tool, "eraser"] : [tool]))];
    const drawing = [...(offers("region") ? outlining : []), ...(offers("point") ? ["point"] : [])];
    return drawing.length ? [...drawing, "select"] : [];
  }

  chooseLabel(label) {
    if (label.kind === "frame") return this.#toggleClass(label);
    const { choice, assist } = this;
    if (assist.coming && label.kind === "region") {
      assist.coming.label = label.id;
      if (label !== choice.next) choice.chooseNext(null);
      return this.refresh();
    }
    choice.choose(label);
    if (choice.inHand.length || this.canvas.isDrawing) return this.refresh();
    assist.finish();
    this.#equip(label.kind === "point" ? "point" : this.tool === "point" ? this.#regionTool : this.tool);
  }

  #toggleClass(label) {
    const others = this.#classes.filter((result) => this.#lookOf(result).readsAs !== label.id);
    this.#classes = others.length < this.#classes.length ? others : [...others, classResult(label.id)];
    this.#changed();
  }

  async chooseTool(tool) {
    if (!this.tools.includes(tool)) return;
    if (tool === "assist" && this.assistOff) return panel.hint(this.assistOff);
    const { choice, canvas } = this;
    await canvas.finishDrawing();
    const held = choice.inHand.map(({ id }) => canvas.result(id));
    const goesOn = tool === "select" || (["brush", "eraser"].includes(tool) && held.some(isMask));
    // Taking up a tool begins the next shape, but one that has no label still waits for it.
    if (!goesOn) choice.take(held.find((result) => !labelOf(result))?.id);
    const masks = [held, canvas.results()].map((results) => results.filter(isMask)).find((found) => found.length === 1);
    if (tool === "eraser" && masks) canvas.select(masks[0].id);
    if (tool !== "select" && (tool === "point") !== (choice.next?.kind === "point")) choice.chooseNext(null);
    if (REGION_TOOLS.includes(tool)) localStorage.tool = this.#regionTool = tool;
    this.assist.finish();
    this.#equip(tool);
  }

  #equip(wanted) {
    const usable = this.tools.filter((tool) => tool !== "assist" || !this.assistOff);
    const resumed = wanted === "polygon" && this.canvas.isDrawingPolygon;
    const tool = usable.includes(wanted) || resumed ? wanted : usable.find((other) => other !== "assist");
    this.tool = this.#isReadOnly ? null : (tool ?? null);
    if (this.tool) this.canvas.use(this.tool);
    panel.byId("canvas").dataset.tool = this.tool;
    this.patches.preview();
    panel.showTools(this.tools, this.tool, (chosen) => this.chooseTool(chosen));
    panel.hint(panel.TOOLS[this.tool]?.hint ?? "");
    this.refresh();
  }

  #pressed(event) {
    if (!this.tool || !event.target.matches("canvas")) return;
    const isSelected = this.canvas.regions().some((region) => region.selected);
    if (this.tool === "select" && !isSelected) this.choice.putDown();
    this.canvas.arm(this.tool, this.choice.next?.id);
  }

  select(id) {
    this.choice.putDown();
    this.assist.finish();
    this.canvas.select(id);
    this.refresh();
  }

  // Patches and landmarks come in runs of clicks, so one that has its label is not kept in hand.
  stamp(result, replaced) {
    this.choice.putDown();
    if (labelOf(result)) this.choice.addAside(result, replaced);
    else this.canvas.add(result, replaced);
  }

  // Each press goes one step: closes the polygon, puts the shape down, lets go of the label.
  async escape() {
    const { choice, canvas, assist } = this;
    if (canvas.isDrawing) return canvas.finishDrawing();
    if (!choice.inHand.length && !assist.coming) choice.chooseNext(null);
    if (!choice.doubt?.drawnSince.length) choice.doubt = null;
    choice.putDown();
    assist.finish();
    this.refresh();
  }

  settleDoubt(wasForNext) {
    if (wasForNext && this.choice.doubt) this.choice.moveDoubtful();
    this.choice.doubt = null;
    this.refresh();
  }

  removeInHand() {
    this.canvas.remove(this.choice.inHand.map(({ id }) => id));
    this.assist.finish();
  }

  step(direction) {
    this.assist.abandon();
    this.canvas[direction]();
    this.#offerProposals();
    this.#equip(this.canvas.isDrawingPolygon ? "polygon" : this.tool);
  }

  async acceptProposals() {
    if (!this.#proposals.length) return;
    await this.canvas.finishDrawing();
    const proposed = this.#proposals.map(({ result }) => result);
    const shapes = proposed.filter((result) => !isClass(result));
    const replaced = this.#replacedBy(shapes);
    const classes = [...proposed.filter(isClass).flatMap(oneClassEach), ...this.#classes];
    this.#classes = [...new Map(classes.map((result) => [result.id, result])).values()];
    this.choice.putDown();
    this.assist.finish();
    this.canvas.inOneStep(() => {
      this.canvas.remove(replaced.map(({ id }) => id));
      for (const shape of shapes) this.canvas.add(shape);
    });
    if (shapes.length > 1) this.choice.putDown();
    this.#proposals = [];
    this.#changed();
  }

  dismissProposals() {
    this.#dismissedOn = this.frame;
    this.#offerProposals();
    this.refresh();
  }

  #offerProposals() {
    const taken = new Set(this.results().map((result) => result.made?.proposal));
    const standing = this.#isReadOnly || this.#dismissedOn === this.frame ? [] : this.frame.proposals;
    this.#proposals = standing.filter(({ result }) => !taken.has(result.made.proposal));
  }

  #replacedBy(results) {
    return [...new Set(results.filter((result) => !isClass(result)).flatMap((result) => this.sameAs(result)))];
  }

  #changed() {
    if (!this.frame) return;
    // Label Studio announces a change in the middle of making it.
    queueMicrotask(() => this.refresh());
    this.onChange();
  }

  #nounFor(result) {
    if (result ? isPoint(result) : this.tool === "point") return "landmark";
    return this.tool === "patch" && (!result || isBox(result)) ? "patch" : "outline";
  }

  // Brings the panel and the tags into line with the drawing.
  refresh() {
    if (!this.frame || this.canvas.isMidStroke) return;
    const { choice, canvas } = this;
    const held = this.#isReadOnly ? [] : choice.inHand;
    const results = this.results();
    const hidden = canvas.regions().filter((region) => region.hidden).map(({ id }) => id);
    const heldIds = held.map(({ id }) => id);
    const { coming } = this.assist;
    const lit = coming ? [coming.label] : held.length ? held.map(({ label }) => label) : [choice.next?.id];
    const state = JSON.stringify([heldIds, hidden, lit, Boolean(coming), this.tool, choice.doubt, this.#proposals.length]);
    const parts = [state, ...results];
    if (parts.length === this.#shown?.length && parts.every((part, at) => part === this.#shown[at])) return;
    this.#shown = parts;

    const readsAs = [...lit, ...this.#classes.map(labelOf)].map((id) => this.labels.get(id)?.readsAs);
    panel.showLabels(this.offered, (label) => readsAs.includes(label.id), (label) => this.chooseLabel(label));
    panel.showLabelTarget(this.#nounFor(held[0] && canvas.result(held[0].id)), held.length > 0 || Boolean(coming));
    panel.showDoubt(choice.doubt && [this.labels.get(choice.doubt.before).name, choice.doubt.after.name]);
    const rows = results.map((result) => ({ result, ...this.#lookOf(result), isHeld: heldIds.includes(result.id) }));
    panel.showRegions(rows, this.#emptyText, { select: (one) => this.#pick(one), remove: (one) => this.#remove(one) });
    this.#showProposals();
    const visible = rows.filter(({ result }) => !isOpen(result) && !hidden.includes(result.id));
    const proposed = this.#proposals.map(({ result }) => panel.proposedTagOf(result, this.#lookOf(result)));
    this.tags.draw([...visible.map(panel.tagOf), ...proposed]);
  }

  #showProposals() {
    const proposed = this.#proposals.map(({ result }) => result);
    const look = ({ path, result }) => ({ d: path, className: "proposal", colour: this.#lookOf(result).colour });
    this.overlay.draw("proposals", this.#proposals.map(look));
    const names = [...new Set(proposed.map((result) => this.#lookOf(result).name))].join(", ");
    const how = proposed[0]?.made.origin === "carried" ? "Carried from a nearby frame" : "Proposed by a model";
    const replaced = this.#replacedBy(proposed);
    const swap = replaced.length ? `. Accepting replaces your ${this.namesOf(replaced)}.` : "";
    panel.banner("proposed", names && `${how}, shown dashed: ${names}${swap}`);
  }

  async #pick(result) {
    if (isClass(result)) return;
    await this.chooseTool("select");
    this.select(result.id);
  }

  #remove(result) {
    if (!isClass(result)) return this.canvas.remove([result.id]);
    this.#classes = this.#classes.filter((other) => other !== result);
    this.#changed();
  }
}
