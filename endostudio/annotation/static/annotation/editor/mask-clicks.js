// Label Studio passes a click on a brush outline to the tool, which would draw. Here it selects.
import { isNear, resultAt } from "./footprint.js";
import { followPress, pixelAt, reachOf, takePresses } from "./pointer.js";
import { isMask, labelOf } from "./results.js";

const TOOLS = ["polygon", "brush", "eraser", "box", "select"];

export function selectMasksByClick(bench) {
  const { canvas } = bench;
  const selected = () => canvas.regions().filter((region) => region.selected).map(({ id }) => canvas.result(id));

  function maskUnder(event) {
    const isPlain = event.button === 0 && !event.ctrlKey && !event.metaKey && !event.shiftKey;
    if (!isPlain || !TOOLS.includes(bench.tool) || canvas.isDrawing || canvas.isPanning) return null;
    const [pixel, reach] = [pixelAt(canvas, event, bench.frame.size), reachOf(canvas)];
    // The handles of a selected shape come first, and the eraser takes a dab from its own outline.
    const keepsPress = (one) => (isMask(one) ? bench.tool === "eraser" && resultAt([one], pixel) : isNear(one, pixel, reach));
    if (selected().some(keepsPress)) return null;
    const under = resultAt(canvas.results(), pixel, reach);
    return under && isMask(under) ? under : null;
  }

  // A stroke that starts on an outline goes on with it, unless it is plainly meant for another.
  function continues(mask) {
    if (selected().some(isMask)) return false;
    const { next } = bench.choice;
    return bench.tool === "eraser" || (bench.tool === "brush" && (!next || next.id === labelOf(mask)));
  }

  takePresses((event) => Boolean(maskUnder(event)), (down, handBack) => {
    const mask = maskUnder(down);
    let isStroke = false;
    followPress(down, {
      onDrag() {
        if (isStroke) return;
        isStroke = true;
        if (continues(mask)) bench.select(mask.id);
        handBack();
      },
      onRelease: () => isStroke || bench.select(mask.id),
    });
  });
}
