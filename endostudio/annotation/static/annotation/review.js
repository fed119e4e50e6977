// The review page: keys for every decision, and the chosen answer brought forward.
const form = document.querySelector(".review");
const stage = form.querySelector(".stage");
const options = [...form.querySelectorAll("[name=annotation]")];
const chosen = () => options.find((option) => option.checked);

function bringForward() {
  const { value } = chosen();
  for (const group of stage.querySelectorAll("[data-answer]")) {
    group.classList.toggle("faint", value !== "" && group.dataset.answer !== value);
  }
  document.getElementById("correct").search = value ? `answer=${value}` : "";
}

form.addEventListener("change", bringForward);
form.querySelector("[value=return]").addEventListener("click", (event) => {
  if (form.comment.value.trim()) return;
  event.preventDefault();
  form.comment.placeholder = "Say what should change, then press Return.";
  form.comment.focus();
});

document.addEventListener("keydown", (event) => {
  if (event.target === form.comment || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const step = { arrowup: -1, arrowdown: 1 }[key];
  const control = [...form.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
  if (key === "h") stage.classList.add("bare");
  if (!step && !control) return;
  event.preventDefault();
  if (step) options.at((options.indexOf(chosen()) + step) % options.length).click();
  else if (!event.repeat) control.click();
});
document.addEventListener("keyup", () => stage.classList.remove("bare"));
bringForward();
