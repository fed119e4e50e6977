// The assist tool: a dragged box gives a polygon, and clicks refine the last one.
import { api } from "../../platform/api.js";
import { pixelAt, takePresses } from "./pointer.js";

const DRAG_PIXELS = 6;
const POLL_MS = 400;

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));

export class Assist {
  // The outline being refined: its prompt, and the id of its region once there is one.
  #current = null;

  constructor({ canvas, overlay, isActive, frame, label, say }) {
    Object.assign(this, { canvas, overlay, frame, label, say });
    takePresses(isActive, (event) => this.#press(event));
  }

  // Ends the refining. An outline that is still on its way is dropped only if the frame changes.
  finish() {
    this.#current = null;
    this.overlay.draw("prompt", []);
  }

  #press(down) {
    const [x0, y0] = pixelAt(this.canvas, down, this.frame().size);
    const boxTo = (event) => {
      const [x, y] = pixelAt(this.canvas, event, this.frame().size);
      return [Math.min(x0, x), Math.min(y0, y), Math.max(x0, x), Math.max(y0, y)];
    };
    const dragged = (event) => Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG_PIXELS;
    const released = new AbortController();
    const { signal } = released;
    document.addEventListener("pointermove", (move) => {
      if (dragged(move)) this.#showPrompt({ box: boxTo(move), clicks: [] });
    }, { signal });
    document.addEventListener("pointerup", (up) => {
      released.abort();
      if (dragged(up) || !this.#current) this.#current = { box: null, clicks: [], label: this.label(), asked: 0 };
      if (dragged(up)) this.#current.box = boxTo(up);
      else this.#current.clicks.push({ x: x0, y: y0, inside: !(down.shiftKey || down.button === 2) });
      this.#showPrompt(this.#current);
      this.#ask(this.#current);
    }, { signal });
  }

  #showPrompt({ box, clicks }) {
    const arm = this.frame().size[0] / 120;
    const paths = clicks.map(({ x, y, inside }) => ({
      d: `M${x - arm} ${y}h${2 * arm}${inside ? `M${x} ${y - arm}v${2 * arm}` : ""}`,
      className: "click",
    }));
    if (box) paths.push({ d: `M${box[0]} ${box[1]}H${box[2]}V${box[3]}H${box[0]}Z`, className: "prompt" });
    this.overlay.draw("prompt", paths);
  }

  async #ask(outline) {
    const frame = this.frame();
    const turn = (outline.asked += 1);
    const wanted = () => this.frame() === frame && outline.asked === turn;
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
    }
  }

  #place(outline, points, [width, height]) {
    if (!points) return this.say("Nothing stands out there. Try a tighter box.");
    if (outline.region) this.canvas.remove(outline.region);
    outline.region = this.canvas.add({
      id: "assisted",
      type: "polygonlabels",
      from_name: "polygon",
      to_name: "image",
      original_width: width,
      original_height: height,
      value: {
        points: points.map(([x, y]) => [(100 * x) / width, (100 * y) / height]),
        closed: true,
        polygonlabels: [outline.label],
      },
      made: { origin: "assisted", proposal: null },
    });
    this.say("Click to add tissue, Shift-click to leave it out. Press V to move points.");
  }
}
