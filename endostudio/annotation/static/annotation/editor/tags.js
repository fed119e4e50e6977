// The name of each shape, as text on the picture.
import { footprintOf } from "./footprint.js";
import { isBox, isClass } from "./results.js";

const GAP = 7;
const HEIGHT = 22;

export class Tags {
  #element = document.getElementById("tags");
  #tags = [];
  #placed;

  constructor(canvas) {
    const follow = () => {
      const placement = this.#tags.length && canvas.placement();
      if (placement) this.#align(placement);
      requestAnimationFrame(follow);
    };
    follow();
  }

  // `tags` is a list of { result, text, colour, className }.
  draw(tags) {
    this.#tags = tags.map(({ result, text, colour, className }) => {
      const node = Object.assign(document.createElement("span"), { className, textContent: text });
      if (colour) node.style.setProperty("--mark", colour);
      return { result, node };
    });
    this.#element.replaceChildren(...this.#tags.map(({ node }) => node));
    this.#placed = null;
  }

  #align({ box, matrix }) {
    const style = `left: ${box.left}px; top: ${box.top}px; width: ${box.width}px; height: ${box.height}px`;
    if (this.#placed === style + matrix) return;
    this.#placed = style + matrix;
    this.#element.style.cssText = style;
    const widths = this.#tags.map(({ node }) => node.offsetWidth);
    const taken = [];
    this.#tags.forEach(({ result, node }, at) => {
      const place = wantedPlace(result, widths[at], box, matrix);
      node.style.visibility = place ? "" : "hidden";
      if (!place) return;
      const clashes = (other) => Math.abs(other.y - place.y) < HEIGHT && other.x < place.x + place.width && place.x < other.x + other.width;
      while (taken.some(clashes) && place.y + 2 * HEIGHT <= box.height) place.y += HEIGHT;
      taken.push(place);
      node.style.translate = `${Math.round(place.x)}px ${Math.round(place.y)}px`;
    });
  }
}

// Above an outline, so that it covers none of it, but inside a box, as patches adjoin. Null out of view.
function wantedPlace(result, width, box, matrix) {
  if (isClass(result)) return { x: GAP, y: GAP, width };
  const { bounds, top } = footprintOf(result);
  const onScreen = ([x, y]) => new DOMPoint(x, y).matrixTransform(matrix);
  const [first, last, peak] = [bounds, bounds.slice(2), top].map(onScreen);
  if (last.x < 0 || last.y < 0 || first.x > box.width || first.y > box.height) return null;
  const within = (value, most) => Math.max(Math.min(value, most), 0);
  const spare = last.x - first.x - width;
  const overPeak = first.x + (spare > 0 ? within(peak.x - width / 2 - first.x, spare) : spare / 2);
  const [x, y] = isBox(result) ? [first.x + 3, first.y + 3] : [overPeak, peak.y - HEIGHT - GAP];
  return { x: within(x, box.width - width), y: within(y, box.height - HEIGHT), width };
}
