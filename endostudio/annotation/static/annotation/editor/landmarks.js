// The landmark tool: a click places the chosen landmark, or moves it if the frame has it already.
import { resultAt } from "./footprint.js";
import { pixelAt, reachOf, takePresses } from "./pointer.js";
import { isPoint, newResult } from "./results.js";

export function placeLandmarks(bench) {
  const { canvas } = bench;
  const pixel = (event) => pixelAt(canvas, event, bench.frame.size);
  // A press on a landmark is left to Label Studio, which selects and drags it.
  const isFree = (event) => !resultAt(canvas.results().filter(isPoint), pixel(event), reachOf(canvas));
  const wants = (event) => bench.tool === "point" && event.button === 0 && !event.shiftKey && !canvas.isPanning && isFree(event);

  takePresses(wants, (event) => {
    const { size } = bench.frame;
    const [x, y] = pixel(event).map((at, axis) => (100 * at) / size[axis]);
    const landmark = newResult("point", size, { x, y, width: 0.5 }, bench.choice.next?.id);
    bench.stamp(landmark, bench.sameAs(landmark));
  });
}
