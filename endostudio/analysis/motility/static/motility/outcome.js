// The three frames with their angles, the queries and the results, as the server works them out.
import { api } from "../platform/api.js";
import { all, byId, capital } from "./bench.js";
import { draw } from "./drawing.js";

const AFTER_MS = 250;
const RETRY_MS = 3000;

let timer;
let latest;
let standing;

// `shown` has an image, a size and a pose for each phase that has a frame.
export function showOutcome(recording, shown, delay = AFTER_MS) {
  clearTimeout(timer);
  latest = shown;
  byId("outcome").ariaBusy = true;
  timer = setTimeout(() => refresh(recording, shown), delay);
}

async function refresh(recording, shown) {
  const poses = Object.fromEntries(Object.entries(shown).map(([phase, { pose }]) => [phase, pose]));
  const answer = await api("POST", `motility/${recording}/preview/`, poses).catch(() => null);
  if (shown !== latest) return;
  // Figures for earlier points must not stand beside the new ones.
  byId("outcome").hidden = !answer || !Object.keys(shown).length;
  if (!answer) return showOutcome(recording, shown, RETRY_MS);
  showStanding(answer.standing);
  for (const figure of all("[data-figure]")) {
    const phase = figure.dataset.figure;
    draw(figure.firstChild, shown[phase], { angles: answer.angles[phase], close: true });
  }
  const notices = [...answer.queries, ...Object.entries(shown).map(([phase, { notice }]) => ({ phase, text: notice }))];
  byId("queries").replaceChildren(...notices.filter(({ text }) => text).map(warning));
  byId("results").innerHTML = answer.html;
  byId("outcome").ariaBusy = false;
}

function showStanding(html) {
  if (html === standing) return;
  byId("standing").innerHTML = html;
  // A result that has just gone must not go unnoticed.
  if (standing !== undefined) byId("standing").querySelector(".warning")?.scrollIntoView({ block: "nearest" });
  standing = html;
}

function warning({ phase, text }) {
  return Object.assign(document.createElement("p"), { className: "notice warning", textContent: `${capital(phase)}: ${text}` });
}
