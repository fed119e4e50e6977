// The frame on screen: its drawing, the chosen label and tool, and its proposals.
import { Assist } from "./assist.js";
import { Canvas } from "./canvas.js";
import { Overlay } from "./overlay.js";
import * as panel from "./panel.js";
import { Patches } from "./patches.js";

const isClass = (result) => result.type === "choices";

export class Workbench {
  frame = null;
  #classes = new Set();
  #proposals = [];
  #label = null;
  #tool;
  #regionTool;

  static async create({ assistOff, onChange }) {
    const bench = Object.assign(new Workbench(), { assistOff, onChange });
    bench.canvas = await Canvas.create(panel.byId("canvas"), () => bench.#changed());
    bench.overlay = new Overlay(bench.canvas);
    bench.assist = new Assist({
      canvas: bench.canvas,
      overlay: bench.overlay,
      isActive: () => bench.#tool === "assist",
      frame: () => bench.frame,
      label: () => bench.#label.id,
      say: panel.hint,
    });
    bench.patches = new Patches({
      canvas: bench.canvas,
      overlay: bench.overlay,
      isActive: () => bench.#tool === "patch" && Boolean(bench.frame),
      frame: () => bench.frame,
      label: () => bench.#label,
    });
    const surface = panel.byId("canvas");
    surface.addEventListener("pointerdown", () => bench.frame && bench.canvas.arm(bench.#tool, bench.#label?.id), true);
    // Selecting a shape is not a change to the drawing, so Label Studio does not announce it.
    for (const type of ["pointerup", "keyup"]) {
      document.addEventListener(type, () => setTimeout(() => bench.#showRegions(), 30));
    }
    return bench;
  }

  async show(frame, imageUrl, results) {
    this.frame = null;
    this.assist.finish();
    this.overlay.draw("proposals", []);
    this.labels = new Map(frame.labels.map((label) => [label.id, label]));
    this.offered = frame.labels.filter((label) => label.offered);
    this.#classes = new Set(results.filter(isClass).flatMap((result) => result.value.choices));
    const drawable = this.offered.filter((label) => label.kind !== "frame");
    this.#label = drawable.find((label) => label.id === this.#label?.id) ?? drawable[0];
    await this.canvas.show(frame, imageUrl, results.filter((result) => !isClass(result)));
    this.frame = frame;
    const taken = new Set(results.map((result) => result.made?.proposal));
    this.#propose(frame.proposals.filter(({ result }) => !taken.has(result.made.proposal)));
    this.#regionTool ??= frame.tools.includes("patch") ? "patch" : (localStorage.tool ?? "polygon");
    const unfinished = results.some((result) => result.value.closed === false);
    this.#equip(unfinished ? "polygon" : this.#regionTool);
    this.#showRegions();
  }

  results() {
    const classes = { id: "classes", type: "choices", value: { choices: [...this.#classes] } };
    return [...this.canvas.results(), ...(this.#classes.size ? [classes] : [])];
  }

  get tools() {
    if (!this.#label) return [];
    const { tools } = this.frame;
    const outlining = ["assist", ...tools.flatMap((tool) => (tool === "brush" ? [tool, "eraser"] : [tool]))];
    return [...(this.#label.kind === "point" ? ["point"] : outlining), "select"];
  }

  chooseLabel(label) {
    if (label.kind === "frame") {
      if (!this.#classes.delete(label.id)) this.#classes.add(label.id);
      this.#showLabels();
      return this.#changed();
    }
    const wasPoint = this.#label.kind === "point";
    this.#label = label;
    // A brush outline stays selected while it is painted: there, a new label means a new lesion.
    if (this.#tool === "brush") this.canvas.deselect();
    this.canvas.relabelSelected(label.id);
    this.assist.finish();
    this.#equip(wasPoint && label.kind !== "point" ? this.#regionTool : this.#tool);
  }

  async chooseTool(tool) {
    if (!this.tools.includes(tool)) return;
    if (tool === "assist" && this.assistOff) return panel.hint(this.assistOff);
    const isBrushwork = (one) => one === "brush" || one === "eraser";
    await this.canvas.finishDrawing();
    if (tool !== "select" && !isBrushwork(tool)) this.canvas.deselect();
    if (["assist", "polygon", "brush", "box", "patch"].includes(tool)) localStorage.tool = this.#regionTool = tool;
    this.assist.finish();
    this.#equip(tool);
  }

  #equip(wanted) {
    const usable = this.tools.filter((tool) => tool !== "assist" || !this.assistOff);
    const resumed = wanted === "polygon" && this.canvas.isDrawingPolygon;
    this.#tool = usable.includes(wanted) || resumed ? wanted : usable.find((tool) => tool !== "assist");
    if (this.#tool) this.canvas.use(this.#tool, this.#label.id);
    panel.byId("canvas").dataset.tool = this.#tool;
    this.patches.preview();
    panel.showTools(this.tools, this.#tool, (tool) => this.chooseTool(tool));
    panel.hint(panel.TOOLS[this.#tool]?.hint ?? "");
    this.#showLabels();
  }

  acceptProposals() {
    for (const { result } of this.#proposals) {
      if (isClass(result)) result.value.choices.forEach((id) => this.#classes.add(id));
      else this.canvas.add(result);
    }
    this.#propose([]);
    this.#showLabels();
    this.#changed();
  }

  dismissProposals() {
    this.#propose([]);
  }

  #propose(proposals) {
    this.#proposals = proposals;
    const look = ({ path, label }) => ({ d: path, className: "proposal", colour: this.labels.get(label).colour });
    this.overlay.draw("proposals", proposals.map(look));
    const names = [...new Set(proposals.map(({ label }) => this.labels.get(label).name))].join(", ");
    const how = proposals[0]?.result.made.origin === "carried" ? "Carried from a nearby frame" : "Proposed by a model";
    panel.banner("proposed", names && `${how}, shown dashed: ${names}`);
  }

  #changed() {
    if (!this.frame) return;
    this.#showRegions();
    this.onChange();
  }

  #showLabels() {
    const isChosen = (label) => label === this.#label || this.#classes.has(label.id);
    panel.showLabels(this.offered, isChosen, (label) => this.chooseLabel(label));
  }

  #showRegions() {
    if (!this.frame) return;
    const regions = this.canvas.regions();
    if (JSON.stringify(regions) === this.shownRegions) return;
    this.shownRegions = JSON.stringify(regions);
    panel.showRegions(regions, this.labels, {
      remove: (id) => this.canvas.remove(id),
      select: async (id) => {
        await this.chooseTool("select");
        this.canvas.select(id);
        this.#showRegions();
      },
    });
  }
}
