// The assist tool: a dragged box gives a polygon, and clicks refine it, or the outline that they land on.
import { api } from "../../platform/api.js";
import { footprintOf, resultAt } from "./footprint.js";
import { followPress, pixelAt, takePresses } from "./pointer.js";
import { isBox, isPoint, labelOf, newResult, withLabel } from "./results.js";

const POLL_MS = 400;

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));

export class Assist {
  // The outline being refined: its prompt, and the id of its region once there is one.
  #current = null;
  #awaited = new Set();

  constructor(bench, say) {
    Object.assign(this, { bench, canvas: bench.canvas, say });
    takePresses(() => bench.tool === "assist" && !this.canvas.isPanning, (event) => this.#press(event));
  }

  // Ends the refining. An outline that is on its way still comes.
  finish() {
    this.#current = null;
    this.bench.overlay.draw("prompt", []);
  }

  abandon() {
    this.#awaited.clear();
    this.finish();
  }

  get isAwaited() {
    return this.#awaited.size > 0;
  }

  // The outline that was just asked for, while it has no shape yet to take a label.
  get coming() {
    return this.#awaited.has(this.#current) && !this.#current.region ? this.#current : null;
  }

  #pixelAt(event) {
    return pixelAt(this.canvas, event, this.bench.frame.size);
  }

  #press(down) {
    const [x0, y0] = this.#pixelAt(down);
    const boxTo = (event) => {
      const [x, y] = this.#pixelAt(event);
      return [Math.min(x0, x), Math.min(y0, y), Math.max(x0, x), Math.max(y0, y)];
    };
    followPress(down, {
      onDrag: (move) => this.#showPrompt({ box: boxTo(move), clicks: [] }),
      onRelease: (up, wasDragged) => {
        const isGone = this.#current?.region && !this.canvas.result(this.#current.region);
        if (wasDragged) this.#begin(boxTo(up));
        else if (!this.#current || isGone) this.#beginAt([x0, y0]);
        if (!wasDragged) this.#current.clicks.push({ x: x0, y: y0, inside: !(down.shiftKey || down.button === 2) });
        this.#showPrompt(this.#current);
        this.#ask(this.#current);
      },
    });
  }

  #begin(box, region) {
    const { choice } = this.bench;
    this.#current = { box, region, clicks: [], label: choice.next?.id, asked: 0 };
    choice.take(region);
    this.bench.refresh();
  }

  // A first click on an outline refines that one, unless another label was chosen for it.
  #beginAt(pixel) {
    const { next } = this.bench.choice;
    const mayRefine = (one) => !isPoint(one) && !isBox(one) && (!next || next.id === labelOf(one));
    const under = resultAt(this.canvas.results().filter(mayRefine), pixel);
    this.#begin(under ? footprintOf(under).bounds : null, under?.id);
  }

  #showPrompt({ box, clicks }) {
    const arm = this.bench.frame.size[0] / 120;
    const paths = clicks.map(({ x, y, inside }) => ({
      d: `M${x - arm} ${y}h${2 * arm}${inside ? `M${x} ${y - arm}v${2 * arm}` : ""}`,
      className: "click",
    }));
    if (box) paths.push({ d: `M${box[0]} ${box[1]}H${box[2]}V${box[3]}H${box[0]}Z`, className: "prompt" });
    this.bench.overlay.draw("prompt", paths);
  }

  async #ask(outline) {
    const { frame } = this.bench;
    const turn = (outline.asked += 1);
    const wanted = () => this.#awaited.has(outline) && outline.asked === turn;
    this.#awaited.add(outline);
    try {
      while (wanted()) {
        const { box, clicks } = outline;
        const { ready, points } = await api("POST", `editor/${frame.id}/outline/`, { box, clicks });
        // A shape that appeared mid-stroke would interrupt the stroke.
        while (wanted() && this.canvas.isDrawing) await pause();
        if (!wanted()) return;
        if (ready) return this.#place(outline, points, frame.size);
        this.say("Preparing this frame. The outline will appear; you can draw meanwhile.");
        await pause();
      }
    } catch (error) {
      this.say(error.message);
    } finally {
      if (outline.asked === turn) this.#awaited.delete(outline);
      this.bench.refresh();
    }
  }

  #place(outline, points, size) {
    if (!points) return this.say("Nothing stands out there. Try a tighter box.");
    const refined = outline.region && this.canvas.result(outline.region);
    // It was deleted while its correction was on the way.
    if (outline.region && !refined) return;
    const value = { points: points.map((point) => point.map((at, axis) => (100 * at) / size[axis])), closed: true };
    const found = newResult("polygon", size, value, refined ? labelOf(refined) : outline.label);
    const covered = this.bench.sameAs(found).filter(({ id }) => id !== outline.region);
    const label = labelOf(found) ?? covered.map(labelOf).find(Boolean);
    const result = { ...withLabel(found, label), made: { origin: "assisted", proposal: null } };
    const replaced = [...covered, ...(refined ? [refined] : [])];
    const { choice } = this.bench;
    // One that comes late must not take a label that is meant for what was drawn meanwhile.
    if (outline !== this.#current) outline.region = choice.addAside(result, replaced);
    else if (refined) choice.take((outline.region = choice.addAside(result, replaced)));
    else outline.region = this.canvas.add(result, replaced);
    const swap = covered.length ? `Replaced ${this.bench.namesOf(covered)}; Undo brings it back. ` : "";
    this.say(`${swap}Click to add tissue, Shift-click to leave it out.`);
  }
}
