// Draws a model's outlines over the video, in step with the frame on screen.
import { api } from "../platform/api.js";

// Browsers round the time of the frame on screen.
const CLOCK_SLACK_S = 0.002;
const ASK_AGAIN_MS = 1000;
const FULL_PAGE = 1000;
const CANVAS_WIDTH = 1600;

const [video, canvas, readout, shown, problem] = ["player", "outlines", "readout", "shown", "problem"].map((id) =>
  document.getElementById(id),
);
const moments = [];
let labels = [];

// The last moment that is not after this time, or -1.
function positionAt(time) {
  let [low, high] = [0, moments.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (moments[middle].time_s <= time + CLOCK_SLACK_S) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function draw(time = video.currentTime) {
  if (!video.videoWidth) return;
  const position = positionAt(time);
  let moment = moments[position];
  // Past the last one, the model has not got this far: an old outline would mislead.
  if (position === moments.length - 1 && time > moment?.time_s + 1.5 / video.dataset.perSecond) moment = undefined;
  const scale = CANVAS_WIDTH / video.videoWidth;
  // Setting its size clears it.
  Object.assign(canvas, { width: CANVAS_WIDTH, height: Math.round(video.videoHeight * scale) });
  const pen = Object.assign(canvas.getContext("2d"), { lineJoin: "round" });
  for (const { label, points } of (shown.checked && moment?.outlines) || []) {
    const path = new Path2D(`M${points.map(([x, y]) => `${x * scale} ${y * scale}`).join("L")}Z`);
    Object.assign(pen, { strokeStyle: "#000a", lineWidth: 8 }).stroke(path);
    Object.assign(pen, { strokeStyle: labels[label].colour, lineWidth: 4 }).stroke(path);
  }
  const found = moment?.outlines.map(({ label, score }) => `${labels[label].name}, score ${score.toFixed(2)}`);
  readout.textContent = found ? found.join("\n") || "The model finds nothing here." : "Not outlined yet.";
}

function follow() {
  video.requestVideoFrameCallback((now, { mediaTime }) => {
    draw(mediaTime);
    follow();
  });
}

async function load() {
  const after = moments.at(-1)?.time_s ?? -1;
  try {
    const page = await api("GET", `playbacks/${video.dataset.playback}/outlines/?after=${after}`);
    labels = page.labels;
    moments.push(...page.moments);
    // An hour has up to 90 pages, which follow each other at once.
    if (page.more) setTimeout(load, page.moments.length < FULL_PAGE ? ASK_AGAIN_MS : 0);
  } catch (error) {
    if (error.worthRetrying) return void setTimeout(load, 5 * ASK_AGAIN_MS);
    moments.length = 0;
    problem.textContent = "These outlines are no longer available. Reload the page.";
    problem.hidden = false;
  }
  draw();
}

function step(by) {
  video.pause();
  const moment = moments[positionAt(video.currentTime) + by];
  if (moment) video.currentTime = moment.time_s + CLOCK_SLACK_S;
}

const KEYS = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  " ": () => (video.paused ? video.play() : video.pause()),
  o: () => shown.click(),
};

function onKey(event) {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const isTheirs = event.target.matches("select") || (event.key === " " && event.target.matches("button, input, summary, video"));
  if (!action || isTheirs || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

if (video.dataset.playback) {
  for (const name of ["loadeddata", "seeked"]) video.addEventListener(name, () => draw());
  shown.addEventListener("change", () => draw());
  document.addEventListener("keydown", onKey, { capture: true });
  follow();
  load();
}
