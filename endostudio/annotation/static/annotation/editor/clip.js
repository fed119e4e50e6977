// Plays the two seconds of video around a frame, over the canvas.

const EACH_SIDE_S = 1;
const video = document.getElementById("clip");

export function stopClip() {
  video.pause();
  video.hidden = true;
}

export async function toggleClip({ video: source, time }) {
  if (!video.hidden) return stopClip();
  if (video.getAttribute("src") !== source) video.src = source;
  video.currentTime = Math.max(time - EACH_SIDE_S, 0);
  video.hidden = false;
  await video.play().catch(stopClip);
  const watch = () => {
    if (video.paused || video.currentTime >= time + EACH_SIDE_S) stopClip();
    else requestAnimationFrame(watch);
  };
  watch();
}
