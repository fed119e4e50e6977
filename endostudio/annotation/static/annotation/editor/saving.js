// Keeping work: each change goes to this browser's storage at once, and then to the server.
import { api } from "../../platform/api.js";

const SEND_AFTER_MS = 700;
const RETRY_MS = 3000;
// A longer pause is a coffee, not work on the frame.
const LONGEST_PAUSE_S = 60;

// One spell of work on a frame. Its key and sequence let the server recognise a repeated save.
export class Sitting {
  #lastActive = performance.now();

  constructor(frame, isCorrection) {
    this.frame = frame.id;
    this.fields = {
      key: crypto.randomUUID(),
      sequence: 0,
      base_version: frame.version,
      is_correction: isCorrection,
      seconds: frame.draft?.seconds ?? 0,
      resumes: frame.draft ? [frame.draft] : [],
    };
  }

  noteActivity() {
    const now = performance.now();
    this.fields.seconds += Math.min((now - this.#lastActive) / 1000, LONGEST_PAUSE_S);
    this.#lastActive = now;
  }

  // What to send for this drawing. The same drawing keeps its sequence.
  payload(results) {
    const content = JSON.stringify(results);
    if (content !== this.content) this.fields.sequence += 1;
    this.content = content;
    this.noteActivity();
    return { ...this.fields, results };
  }

  // The next save knowingly replaces that version.
  buildOn(version) {
    this.fields.base_version = version;
    this.fields.sequence += 1;
  }
}

export class Drafts {
  #timer;
  // Mirrors localStorage, and stands in for it when that is full.
  #unsent = new Map();

  constructor(member, onState) {
    this.prefix = `draft:${member}:`;
    this.onState = onState;
    for (const name of Object.keys(localStorage)) {
      if (name.startsWith(this.prefix)) this.#unsent.set(name, localStorage[name]);
    }
    window.addEventListener("online", () => this.send());
  }

  has(frame) {
    return [...this.#unsent.values()].some((draft) => JSON.parse(draft).frame === frame);
  }

  get pending() {
    return this.#unsent.size > 0;
  }

  keep(frame, payload) {
    const [name, draft] = [this.prefix + payload.key, JSON.stringify({ frame, payload })];
    this.#unsent.set(name, draft);
    try {
      localStorage[name] = draft;
      this.onlyInMemory = false;
    } catch {
      this.onlyInMemory = true;
    }
    if (!this.failing) this.onState("saving");
    this.#sendIn(SEND_AFTER_MS);
  }

  // The answer was submitted, so its draft is not needed.
  drop(key) {
    this.#unsent.delete(this.prefix + key);
    localStorage.removeItem(this.prefix + key);
  }

  #sendIn(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(), delay);
  }

  async send(options) {
    if (!this.pending) return;
    let failure;
    for (const [name, draft] of [...this.#unsent]) {
      const { frame, payload } = JSON.parse(draft);
      try {
        await api("POST", `editor/${frame}/draft/`, payload, options);
      } catch (error) {
        // Only a frame that no longer exists is a reason to let a draft go.
        if (error.status !== 404) {
          failure = error;
          continue;
        }
      }
      if (this.#unsent.get(name) === draft) this.#unsent.delete(name);
      if (localStorage[name] === draft) localStorage.removeItem(name);
    }
    this.failing = Boolean(failure);
    if (failure) {
      this.#sendIn(RETRY_MS);
      this.onState(failure.signedOut ? "signedOut" : "offline");
    } else if (!this.pending) {
      this.onState("saved");
    }
  }
}
