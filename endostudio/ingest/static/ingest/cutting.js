// Choosing a stretch to cut: on the timeline, at the player's place, or by typing.
import { change } from "./change.js";
import { clock } from "./clock.js";

const form = document.getElementById("cut");
const reading = document.getElementById("reading");
const track = document.getElementById("cut-track");
const stretch = track.querySelector("b");
const length = Number(track.dataset.length);
const player = () => document.querySelector("video");

function showStretch(start, end) {
  stretch.hidden = false;
  stretch.style.left = `${(100 * start) / length}%`;
  stretch.style.right = `${100 - (100 * end) / length}%`;
}

// The button cuts what the reading says, so it must not outlast the times that were read.
function forgetReading() {
  reading.querySelector("button").disabled = true;
}

const readAgain = () => form.dispatchEvent(new Event("input"));

function timeAt(event) {
  const { left, width } = track.getBoundingClientRect();
  return Math.min(Math.max((event.clientX - left) / width, 0), 1) * length;
}

track.addEventListener("pointerdown", (down) => {
  const anchor = timeAt(down);
  const seek = (time) => player() && (player().currentTime = time);
  let dragged = false;
  seek(anchor);
  track.setPointerCapture(down.pointerId);
  track.onpointermove = (move) => {
    dragged ||= Math.abs(move.clientX - down.clientX) > 3;
    if (!dragged) return;
    const [start, end] = [anchor, timeAt(move)].sort((a, b) => a - b);
    forgetReading();
    showStretch(start, end);
    seek(timeAt(move));
    form.elements.from.value = clock(start);
    form.elements.to.value = end === length ? "end" : clock(end);
  };
  track.onlostpointercapture = () => {
    track.onpointermove = null;
    if (dragged) readAgain();
  };
});

// Captured, as the player is replaced whenever the video changes.
document.addEventListener("timeupdate", ({ target }) => {
  track.querySelector("i").style.left = `${Math.min((100 * target.currentTime) / length, 100)}%`;
}, true);

form.addEventListener("input", forgetReading);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("click", ({ target }) => {
  if (!target.dataset.now || !player()) return;
  form.elements[target.dataset.now].value = clock(player().currentTime);
  readAgain();
});

reading.addEventListener("htmx:afterSwap", () => {
  const { start, end } = reading.querySelector("button").dataset;
  if (end) showStretch(Number(start), Number(end));
  else stretch.hidden = true;
});

reading.addEventListener("click", async ({ target }) => {
  const { start, end } = target.dataset;
  if (!end) return;
  forgetReading();
  await change("POST", `recordings/${track.dataset.recording}/cut/`, { start_s: Number(start), end_s: Number(end) });
  if (document.getElementById("problem").hidden) form.reset();
  readAgain();
});
