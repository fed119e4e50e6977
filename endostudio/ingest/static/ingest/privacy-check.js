// Drawing masks on an enlarged picture, and bringing back what ingest has hidden.
import { change } from "./change.js";

const dialog = document.getElementById("masking");
const canvas = dialog.querySelector(".canvas");
const picture = canvas.querySelector("img");
const apply = document.getElementById("apply-masks");

let frame;
let boxes = [];

function enlarge(button) {
  frame = button.dataset.frame;
  boxes = [];
  canvas.replaceChildren(picture, ...textMasks());
  picture.src = button.dataset.image;
  apply.disabled = true;
  document.getElementById("delete-still")?.setAttribute("href", button.dataset.delete);
  dialog.showModal();
}

function place(element, [left, top, right, bottom]) {
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((side) => `${side * 100}%`).join(" ");
}

function textMasks() {
  const masks = JSON.parse(document.getElementById("text-boxes").textContent)[frame] ?? [];
  return masks.map(({ id, box }) => {
    const outline = document.getElementById("text-mask").content.firstElementChild.cloneNode(true);
    outline.querySelector("button").dataset.blackout = id;
    outline.classList.toggle("low", box[3] > 0.85);
    outline.classList.toggle("right", box[0] > 0.6);
    place(outline, box);
    return outline;
  });
}

function fractionAt(event) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  const within = (share) => Math.min(Math.max(share, 0), 1);
  return [within((event.clientX - left) / width), within((event.clientY - top) / height)];
}

picture.addEventListener("load", () =>
  canvas.style.setProperty("--aspect", picture.naturalWidth / picture.naturalHeight),
);

canvas.addEventListener("pointerdown", (down) => {
  if (down.target.closest("button")) return;
  const [x0, y0] = fractionAt(down);
  const shape = canvas.appendChild(document.createElement("i"));
  let box;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (move) => {
    const [x, y] = fractionAt(move);
    box = { left: Math.min(x0, x), top: Math.min(y0, y), right: Math.max(x0, x), bottom: Math.max(y0, y) };
    place(shape, [box.left, box.top, box.right, box.bottom]);
  };
  canvas.onpointerup = () => {
    canvas.onpointermove = canvas.onpointerup = null;
    if (box && box.right > box.left && box.bottom > box.top) boxes.push(box);
    else shape.remove();
    apply.disabled = boxes.length === 0;
  };
});

apply.addEventListener("click", () => {
  dialog.close();
  const every_still = document.getElementById("every-still")?.checked ?? false;
  change("POST", `frames/${frame}/masks/`, { boxes, every_still });
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.frame) enlarge(button);
  if (button?.dataset.blackout) {
    dialog.close();
    change(button.dataset.method, `blackouts/${button.dataset.blackout}/restore/`);
  }
});
