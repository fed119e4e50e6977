// The verdict screen: keys, the magnifier, and layers that stay as they are from image to image.

const stored = (box) => `hrme-${box.id}`;

function restoreLayers() {
  for (const box of document.querySelectorAll(".layers input")) {
    box.checked = JSON.parse(sessionStorage.getItem(stored(box))) ?? box.checked;
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches(".layers input")) sessionStorage.setItem(stored(target), target.checked);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const controls = [...document.querySelectorAll("[data-key]")];
  controls.find((control) => control.dataset.key === event.key.toLowerCase())?.click();
});

document.addEventListener("pointermove", (event) => {
  const stage = event.target.closest?.(".stage");
  if (!stage) return;
  const { left, top } = stage.getBoundingClientRect();
  stage.firstElementChild.style.transformOrigin = `${event.clientX - left}px ${event.clientY - top}px`;
});

document.body.addEventListener("htmx:afterSettle", restoreLayers);
restoreLayers();
