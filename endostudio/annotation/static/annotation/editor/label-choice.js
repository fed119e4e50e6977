// What a label goes to: the shapes in hand or, with none in hand, the next that is drawn.
// A shape is in hand while it is selected, or from when it is drawn until it is put down.
import { isPoint, labelOf } from "./results.js";

const kindOf = (result) => (isPoint(result) ? "point" : "region");

export class LabelChoice {
  // The label that new shapes get. Only the expert sets it, and only for this frame.
  next = null;
  // Set when a label may have been meant for the next shape, but went to the last.
  doubt = null;
  #isNextUsed = false;
  #seen;
  #latest = null;

  constructor(canvas) {
    this.canvas = canvas;
    this.#seen = new Set(canvas.regions().map(({ id }) => id));
  }

  // Catches up with the canvas.
  follow() {
    const regions = this.canvas.regions();
    for (const { id, label } of regions.filter((region) => !this.#seen.has(region.id))) {
      this.#seen.add(id);
      this.#latest = id;
      this.#isNextUsed ||= label === this.next?.id;
      if (this.doubt) this.doubt.drawnSince.push(id);
    }
    const hasOtherSelected = regions.some(({ id, selected }) => selected && id !== this.#latest);
    if (hasOtherSelected) this.#latest = null;
    const doubted = regions.find(({ id }) => id === this.doubt?.id);
    if (doubted?.label !== this.doubt?.after.id) this.doubt = null;
  }

  get inHand() {
    this.follow();
    const regions = this.canvas.regions();
    const selected = regions.filter((region) => region.selected);
    return selected.length ? selected : regions.filter(({ id }) => id === this.#latest);
  }

  get unusedLabel() {
    return this.#isNextUsed ? null : this.next;
  }

  take(id) {
    this.putDown();
    this.#latest = id;
  }

  putDown() {
    this.follow();
    if (this.canvas.isDrawingPolygon) return;
    this.canvas.deselect();
    this.#latest = null;
  }

  // Adds a shape without taking it in hand.
  addAside(result, replaced) {
    this.follow();
    const id = this.canvas.add(result, replaced);
    this.#seen.add(id);
    this.#isNextUsed ||= labelOf(result) === this.next?.id;
    return id;
  }

  chooseNext(label) {
    this.#isNextUsed &&= label === this.next;
    this.next = label;
  }

  choose(label) {
    const fitting = this.inHand.filter(({ id }) => kindOf(this.canvas.result(id)) === label.kind);
    if (label.kind === "region" && this.canvas.labelStroke(label.id)) return this.#dropOther(label);
    if (!fitting.length) {
      this.putDown();
      return this.chooseNext(label);
    }
    const [{ id, label: before }] = fitting;
    const isDoubtful = id === this.#latest && before && before !== label.id && !this.canvas.isDrawingPolygon;
    const first = this.doubt?.id === id ? this.doubt.before : before;
    this.canvas.relabel(fitting.map((region) => region.id), label.id);
    // Its label finishes a new brush outline, or the next lesion would be painted into it.
    if (id === this.#latest) this.canvas.deselect();
    if (isDoubtful) this.doubt = first === label.id ? null : { id, before: first, after: label, drawnSince: [] };
    this.#dropOther(label);
  }

  // Or the next shape would get a label that is not the one that is lit.
  #dropOther(label) {
    if (label !== this.next) this.chooseNext(null);
  }

  // The doubtful label was meant for what came after.
  moveDoubtful() {
    const { id, before, after, drawnSince } = this.doubt;
    const waiting = this.canvas.regions().find((region) => region.id === drawnSince[0] && !region.label);
    this.canvas.relabel([id], before);
    this.chooseNext(after);
    if (waiting) this.canvas.relabel([waiting.id], after.id);
    if (!drawnSince.length) this.putDown();
    this.#isNextUsed = drawnSince.length > 0;
    this.doubt = null;
  }
}
