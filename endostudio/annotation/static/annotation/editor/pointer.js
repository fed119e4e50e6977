// For tools of our own, which take the pointer away from Label Studio.

export function takePresses(isActive, onPress) {
  const element = document.getElementById("canvas");
  const ours = (event) => isActive() && event.target.matches("canvas");
  element.addEventListener("pointerdown", (event) => ours(event) && onPress(event), true);
  for (const type of ["mousedown", "mouseup", "click", "dblclick", "contextmenu", "touchstart"]) {
    element.addEventListener(type, (event) => {
      if (!ours(event)) return;
      event.stopPropagation();
      event.preventDefault();
    }, { capture: true, passive: false });
  }
}

export function pixelAt(canvas, event, [width, height]) {
  const { box, matrix } = canvas.placement();
  const { x, y } = new DOMPoint(event.clientX - box.left, event.clientY - box.top).matrixTransform(matrix.inverse());
  return [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)];
}
