// The patch tool: a click places a square box of the project's size, in the chosen class.
import { pixelAt, takePresses } from "./pointer.js";

export class Patches {
  #pointer = null;

  constructor({ canvas, overlay, isActive, frame, label }) {
    Object.assign(this, { canvas, overlay, isActive, frame, label });
    takePresses(isActive, (event) => this.#press(event));
    document.addEventListener("pointermove", (event) => {
      this.#pointer = event.target.matches("#canvas canvas") ? event : null;
      if (isActive()) this.preview();
    });
  }

  // Shows where a click would put the patch.
  preview() {
    if (!this.#pointer || !this.isActive()) return this.overlay.draw("patch", []);
    const { left, top, side } = this.#squareAt(this.#pointer);
    const d = `M${left} ${top}h${side}v${side}h${-side}Z`;
    this.overlay.draw("patch", [{ d, className: "patch", colour: this.label().colour }]);
  }

  #squareAt(event) {
    const { size, patchSize } = this.frame();
    const side = Math.min(patchSize, ...size);
    const within = (middle, axis) => Math.min(Math.max(Math.round(middle - side / 2), 0), size[axis] - side);
    const [left, top] = pixelAt(this.canvas, event, size).map(within);
    return { left, top, side };
  }

  // The box under the pointer whose middle is nearest. `away` is 1 at its edge.
  #boxAt(event) {
    const { size } = this.frame();
    const [x, y] = pixelAt(this.canvas, event, size).map((at, axis) => (100 * at) / size[axis]);
    const away = (box) => Math.max(Math.abs((2 * (x - box.x)) / box.width - 1), Math.abs((2 * (y - box.y)) / box.height - 1));
    const boxes = this.canvas.results().filter(({ type }) => type === "rectanglelabels");
    return boxes.map((box) => ({ ...box, away: away(box.value) })).filter((box) => box.away <= 1).sort((a, b) => a.away - b.away)[0];
  }

  #press(event) {
    const under = this.#boxAt(event);
    if (event.shiftKey || event.button === 2) return under && this.canvas.remove(under.id);
    if (event.button !== 0) return;
    const [width, height] = this.frame().size;
    const { left, top, side } = this.#squareAt(event);
    let place = { x: (100 * left) / width, y: (100 * top) / height, width: (100 * side) / width, height: (100 * side) / height };
    // So a double click makes one patch, and a second click corrects the class.
    if (under && (under.away < 0.4 || ["x", "y"].every((axis) => Math.abs(under.value[axis] - place[axis]) < 0.5))) {
      place = under.value;
      this.canvas.remove(under.id);
    }
    this.canvas.add({
      id: "patch",
      type: "rectanglelabels",
      from_name: "box",
      to_name: "image",
      original_width: width,
      original_height: height,
      value: { ...place, rotation: 0, rectanglelabels: [this.label().id] },
    });
  }
}
