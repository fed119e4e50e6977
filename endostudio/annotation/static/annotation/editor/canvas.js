// Label Studio's editor as a drawing surface. Everything that knows its insides is in this file.

const CONTROLS = { polygon: "polygon", brush: "mask", eraser: "mask", box: "box", point: "point" };
const TOOL_NAMES = {
  polygon: "PolygonTool",
  brush: "BrushTool",
  eraser: "EraserTool",
  box: "RectangleTool",
  point: "KeyPointTool",
  // With no label armed it draws nothing, and lets the points of a selected shape be dragged.
  select: "PolygonTool",
  assist: "PolygonTool",
  patch: "PolygonTool",
};
const REGION_CONTROLS = {
  polygonregion: "polygon",
  brushregion: "mask",
  rectangleregion: "box",
  keypointregion: "point",
};

const nextPaint = () => new Promise(requestAnimationFrame);

export class Canvas {
  #store;
  // Label Studio forgets how a shape came about, so that is kept here, by region id.
  #made = new Map();

  static async create(element, onChange) {
    const LabelStudio = await window.labelStudioLoaded;
    const canvas = new Canvas();
    canvas.onChange = onChange;
    canvas.#store = await new Promise((resolve) => {
      new LabelStudio(element, {
        config: "<View></View>",
        interfaces: [],
        task: { id: 0, data: {}, annotations: [], predictions: [] },
        settings: { continuousLabeling: true, selectAfterCreate: false, preserveSelectedTool: false },
        onLabelStudioLoad: resolve,
      });
    });
    canvas.#skipIdleFilters();
    return canvas;
  }

  // Label Studio runs its brightness and contrast filters over every picture, even at their
  // neutral settings. They act only on a cached image, so a neutral one is left uncached.
  #skipIdleFilters() {
    const { prototype } = window.Konva.Image;
    const { cache } = prototype;
    const isNeutral = () => this.#image?.brightnessGrade === 100 && this.#image.contrastGrade === 100;
    prototype.cache = function (options) {
      return isNeutral() ? this : cache.call(this, options);
    };
  }

  get #annotation() {
    return this.#store.annotationStore.selected;
  }

  get #image() {
    return this.#annotation?.names.get("image");
  }

  // Resolves once the picture is there to draw on.
  async show({ id, config }, imageUrl, results) {
    const store = this.#store;
    store.resetState();
    store.assignTask({ id, data: { image: imageUrl } });
    store.assignConfig(config);
    store.initializeStore({ annotations: [{ id: "answer", result: this.#remember(results) }] });
    const image = this.#image;
    while (!image.stageRef?.findOne("Image")) {
      if (image.currentImageEntity?.error) throw new Error("The picture could not be shown.");
      await nextPaint();
    }
    // mobx-state-tree's onSnapshot, which the bundle does not export.
    this.#annotation.areas.$treenode.onSnapshot(() => this.onChange());
  }

  #remember(results) {
    this.#made = new Map(results.map((result) => [result.id, result.made]));
    return structuredClone(results);
  }

  results() {
    const drawn = this.#annotation.serializeAnnotation().filter((result) => result.value);
    return drawn.map((result) => ({ ...result, made: this.#made.get(result.id) }));
  }

  regions() {
    return this.#annotation.regionStore.regions.map((region) => ({
      id: region.cleanId,
      label: region.labels[0],
      selected: region.inSelection,
      made: this.#made.get(region.cleanId),
    }));
  }

  #region(id) {
    return this.#annotation.regionStore.regions.find((region) => region.cleanId === id);
  }

  add(result) {
    const [region] = this.#annotation.appendResults([structuredClone(result)]);
    this.#made.set(region.cleanId, result.made);
    this.onChange();
    return region.cleanId;
  }

  remove(id) {
    this.#region(id)?.deleteRegion();
  }

  removeSelected() {
    this.#annotation.deleteSelectedRegions();
  }

  select(id) {
    this.#annotation.selectArea(this.#region(id));
  }

  deselect() {
    if (!this.#annotation.isDrawing) this.#annotation.unselectAreas();
  }

  undo() {
    this.#annotation.undo();
  }

  // Mid-stroke, reading a brush mask would make the hand stutter.
  get isMidStroke() {
    return this.isDrawing && !this.isDrawingPolygon;
  }

  // Closes a polygon that is still open, or drops it if it has under three points.
  async finishDrawing() {
    const tool = this.#image.getToolsManager().findDrawingTool();
    if (!tool) return;
    tool.handleToolSwitch?.({});
    // Label Studio completes the shape in a timer of its own.
    await new Promise((resolve) => setTimeout(resolve, 20));
  }

  get isDrawing() {
    return Boolean(this.#image.getToolsManager().findDrawingTool());
  }

  get isDrawingPolygon() {
    return this.#image.getToolsManager().findDrawingTool()?.toolName === TOOL_NAMES.polygon;
  }

  relabelSelected(labelId) {
    const { selectedRegions, selectedDrawingRegions, names } = this.#annotation;
    for (const region of [...selectedRegions, ...selectedDrawingRegions]) {
      const control = names.get(REGION_CONTROLS[region.type]);
      if (this.#choose(control, labelId)) region.setValue(control);
    }
  }

  #choose(control, labelId) {
    const label = control?.findLabel(labelId);
    if (!label) return false;
    control.unselectAll();
    label.setSelected(true);
    return true;
  }

  use(tool, labelId) {
    const manager = this.#image.getToolsManager();
    const wanted = manager.allTools().find((one) => one.toolName === TOOL_NAMES[tool] && !one.dynamic);
    if (wanted && !wanted.selected) manager.selectTool(wanted, true);
    this.arm(tool, labelId);
  }

  // Label Studio lets go of the label whenever a shape is deselected.
  arm(tool, labelId) {
    const annotation = this.#annotation;
    if (annotation.isDrawing || annotation.selectedRegions.length) return;
    const control = annotation.names.get(CONTROLS[tool]);
    if (control?.selectedValues()[0] === labelId) return;
    annotation.unselectStates();
    this.#choose(control, labelId);
  }

  // Where the stage is on screen, and the matrix from image pixels to places within it.
  placement() {
    const image = this.#image;
    if (!image?.stageRef) return null;
    const [a, b, c, d, e, f] = image.stageRef.getAbsoluteTransform().getMatrix();
    const scale = image.stageWidth / image.naturalWidth;
    return {
      box: image.stageRef.content.getBoundingClientRect(),
      matrix: new DOMMatrix([a, b, c, d, e, f]).scale(scale),
    };
  }
}
