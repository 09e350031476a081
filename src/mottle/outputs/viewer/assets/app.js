// Connects the controls to the regions, and redraws only what has changed.

// What is out of date. Each implies the ones before it.
const FRESH = 0,
  POINTER = 1,
  REGIONS = 2,
  VIEW = 3;
const ZOOM_STEP = 1.5;
// A key changes the region count by this share, and by at least one.
const COUNT_STEP = 0.1;
const CURSOR_STEP = 8,
  CURSOR_LEAP = 48;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

class Viewer {
  constructor(data, { regions, percents, objects }, saved) {
    Object.assign(this, { data, regions, percents, objects, stale: FRESH, pointer: null });
    this.selection = new LeafSelection(regions, saved.selection);
    this.camera = new Camera(element("stage"), data, () => this.redraw(VIEW));
    this.painter = new RegionPainter(regions, this.camera, {
      fill: element("fill"),
      shade: element("shade"),
      lines: element("lines"),
    });
    this.objectPainter = new ObjectPainter(objects, this.camera, { objects: element("objects") });
    // Outlines would hide what a ramp or the objects show, so there they start off.
    this.outlines = saved.outlines ?? { overPictures: true, overMeasures: false };
    this.build();
    this.listen();
    this.choose([...this.buttons.keys()][saved.layer ?? 0]);
    this.setOpacity(saved.opacity ?? 100);
    this.setCount(saved.count ?? data.count);
    showSelection(this.selection, data.unit);
    this.camera.fit();
    rememberOnLeaving(() => this.choices);
  }

  get choices() {
    const { done, undone } = this.selection;
    return {
      selection: { done, undone },
      outlines: this.outlines,
      layer: [...this.buttons.keys()].indexOf(this.layer),
      opacity: element("opacity").valueAsNumber,
      count: this.regions.count,
    };
  }

  // Where the pointer or the keys' cursor is. That starts in the middle when the image takes focus.
  get point() {
    const { stage, centre } = this.camera;
    return this.pointer ?? (stage.matches(":focus-visible") ? { ...centre, byKey: true } : null);
  }

  get showsObjects() {
    return this.layer === this.data.objects?.layer;
  }

  get outlineSetting() {
    return this.layer.ramp || this.showsObjects ? "overMeasures" : "overPictures";
  }

  build() {
    const { data, regions } = this;
    buildHeader(data);
    this.buttons = new Map();
    const addLayer = (layer) =>
      this.buttons.set(
        layer,
        addButton("layers", layer, () => this.choose(layer)),
      );
    data.layers.forEach(addLayer);
    // This card stands for the membership of the class that was last chosen.
    const classes = withPercents(data.classes);
    this.lastClass = classes[0];
    this.membershipCard = addButton("layers", { name: "Membership" }, () =>
      this.choose(this.lastClass),
    );
    if (data.objects) addLayer(data.objects.layer);
    for (const layer of classes) {
      const toggle = () => this.choose(layer === this.layer ? data.layers[0] : layer);
      this.buttons.set(layer, addButton("legend", layer, toggle));
    }
    setText("last-layer", String(element("layers").children.length));
    for (const picture of [element("original"), element("layer")]) {
      Object.assign(picture, { width: data.width, height: data.height });
    }
    Object.assign(element("count"), { min: regions.fewest, max: regions.most });
    element("count").style.setProperty("--digits", String(regions.most).length);
    element("slider").disabled = regions.fewest === regions.most;
  }

  listen() {
    const { data, regions, selection, camera } = this,
      slider = element("slider");
    steer(camera, {
      onPoint: (point) => this.pointAt(point),
      onClick: (point) => this.select(point),
    });
    // The slider is logarithmic: from 2 to 4 regions is as far as from 200 to 400.
    slider.oninput = () => {
      this.setCount(
        regions.fewest * (regions.most / regions.fewest) ** (slider.value / slider.max),
        false,
      );
    };
    slider.onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      this.stepCount(ARROWS[event.key][0] - ARROWS[event.key][1]);
    };
    element("count").onchange = ({ target }) =>
      this.setCount(target.value === "" ? regions.count : target.valueAsNumber);
    element("count").onclick = ({ target }) => target.select();
    element("outlines").onchange = ({ target }) => {
      this.outlines[this.outlineSetting] = target.checked;
      this.redraw(REGIONS);
    };
    element("opacity").oninput = ({ target }) => this.setOpacity(target.value);
    element("zoom-in").onclick = () => camera.zoom(ZOOM_STEP);
    element("zoom-out").onclick = () => camera.zoom(1 / ZOOM_STEP);
    element("zoom-fit").onclick = () => camera.fit();
    for (const action of ["clear", "undo", "redo"])
      element(action).onclick = () => this.edit(action);
    element("open-export").onclick = () => openExport(data, regions, selection);
    element("save-mask").onclick = () =>
      download(`${data.stem}.mask.png`, maskPng(selection, data.maskNote));
    element("save-labels").onclick = () => {
      download(`${data.stem}.${regions.count}-regions.png`, labelsPng(regions, data.labelFile));
    };
    camera.stage.onfocus = () => this.redraw(POINTER);
    camera.stage.onblur = element("tip").onclick = () => this.pointAt(null);
    document.onkeydown = (event) => {
      if (event.target === element("count") || element("export").open) return;
      const action = this.actionFor(event);
      if (!action) return;
      event.preventDefault();
      action();
    };
  }

  actionFor({ key, shiftKey, ctrlKey, altKey, metaKey, target }) {
    // Ctrl with Alt is AltGr, which some keyboards need for brackets.
    if (metaKey || (ctrlKey && !altKey)) {
      const action = { z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
      return action && (() => this.edit(action));
    }
    const { camera } = this,
      point = this.point ?? camera.centre;
    if (target === camera.stage) {
      if (ARROWS[key])
        return () => this.moveCursor(point, ARROWS[key], shiftKey ? CURSOR_LEAP : CURSOR_STEP);
      if (key === "Enter" || key === " ") return () => this.select(point);
    }
    const card = element("layers").children[key - 1];
    if (card) return () => card.click();
    return {
      "+": () => camera.zoom(ZOOM_STEP, point),
      "=": () => camera.zoom(ZOOM_STEP, point),
      "-": () => camera.zoom(1 / ZOOM_STEP, point),
      0: () => camera.fit(),
      "[": () => this.stepCount(-1),
      "]": () => this.stepCount(1),
      o: () => element("outlines").click(),
      escape: () => this.edit("clear"),
    }[key.toLowerCase()];
  }

  // The cursor pushes the image along when it reaches the stage's edge.
  moveCursor(from, [dx, dy], step) {
    const { clientWidth, clientHeight } = this.camera.stage;
    const wanted = { x: from.x + dx * step, y: from.y + dy * step };
    const within = (value, room) => Math.min(Math.max(value, CURSOR_STEP), room - CURSOR_STEP);
    const point = {
      x: within(wanted.x, clientWidth),
      y: within(wanted.y, clientHeight),
      byKey: true,
    };
    if (point.x !== wanted.x || point.y !== wanted.y)
      this.camera.pan(point.x - wanted.x, point.y - wanted.y);
    this.pointAt(point);
  }

  pointAt(point) {
    this.pointer = point;
    this.redraw(POINTER);
  }

  // Add or remove the region at a point. Among objects, a click or a tap only points.
  select(point) {
    const number = this.regions.numberAt(...this.camera.toImage(point));
    if (number && !this.showsObjects) this.edit("toggle", number);
    this.pointAt(point);
  }

  edit(action, number) {
    this.selection[action](number);
    showSelection(this.selection, this.data.unit);
    this.redraw(REGIONS);
  }

  // Steps grow with the count, so the way back follows the trail of counts that they have left.
  stepCount(direction) {
    const { regions, trail } = this,
      from = regions.count;
    const goesBack = Math.sign(trail.at(-1) - from) === direction;
    this.setCount(goesBack ? trail.pop() : from + direction * Math.max(1, COUNT_STEP * from));
    if (!goesBack && regions.count !== from) trail.push(from);
    this.trail = trail;
  }

  setCount(wanted, moveSlider = true) {
    this.regions.cut(wanted);
    this.trail = [];
    const { count, fewest, most } = this.regions,
      slider = element("slider");
    element("count").value = count;
    element("noun").textContent = count === 1 ? "region" : "regions";
    slider.setAttribute("aria-valuetext", `${count} ${element("noun").textContent}`);
    if (moveSlider)
      slider.value = (slider.max * Math.log(count / fewest)) / Math.log(most / fewest);
    fillTrack(slider);
    this.redraw(REGIONS);
  }

  choose(layer) {
    this.layer = layer;
    for (const [each, button] of this.buttons) button.setAttribute("aria-pressed", each === layer);
    if (layer.color) this.lastClass = layer;
    this.membershipCard.setAttribute("aria-pressed", layer === this.lastClass);
    this.membershipCard.querySelector("img").src = this.lastClass.picture;
    const original = (element("opacity").disabled = layer === this.data.layers[0]);
    for (const id of ["fill", "objects"]) element(id).hidden = layer.canvas !== id;
    element("layer").hidden = original || !layer.picture;
    if (!element("layer").hidden) element("layer").src = layer.picture;
    element("outlines").checked = this.outlines[this.outlineSetting];
    showScale(layer);
    this.redraw(VIEW);
  }

  setOpacity(percent) {
    element("opacity").value = percent;
    this.camera.stage.style.setProperty("--opacity", percent / 100);
    fillTrack(element("opacity"));
  }

  redraw(stale) {
    if (this.stale === FRESH) requestAnimationFrame(() => this.draw());
    this.stale = Math.max(this.stale, stale);
  }

  draw() {
    const { stale, camera, painter, point, selection } = this,
      onRamp = Boolean(this.layer.ramp);
    this.stale = FRESH;
    if (stale >= VIEW) {
      const transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})`;
      element("original").style.transform = element("layer").style.transform = transform;
      camera.stage.classList.toggle("close", camera.scale >= CLOSE_SCALE);
      setText("zoom-fit", `${Math.round(100 * camera.scale) || "<1"}%`);
      painter.look();
      if (this.showsObjects) this.objectPainter.look();
    }
    if (stale >= REGIONS) {
      if (!element("fill").hidden) painter.fill();
      painter.outline(element("outlines").checked, selection, onRamp);
    }
    const place = point ? camera.toImage(point) : [-1, -1];
    const hovered = this.showsObjects
      ? this.objects.labelAt(...place)
      : this.regions.numberAt(...place);
    if (stale >= REGIONS || hovered !== this.hovered) {
      this.hovered = hovered;
      painter.shade(this.showsObjects ? 0 : hovered, selection, onRamp);
      if (this.showsObjects) this.objectPainter.draw(hovered);
      if (hovered) fillCard((this.card = this.cardOf(hovered)));
    }
    if (hovered) setText("tip-note", this.card.note(this.confidenceAt(...place)));
    element("tip").hidden = !hovered;
    element("cursor").hidden = !point?.byKey;
    if (point) {
      element("cursor").style.translate = `${point.x}px ${point.y}px`;
      placeCard(point);
    }
  }

  cardOf(number) {
    const { data, regions } = this;
    return this.showsObjects
      ? objectCard(this.objects, data.objects.unit, number)
      : regionCard(data, number, regions.describe(regions.leavesOf(number)));
  }

  confidenceAt(column, row) {
    const { width, height, confidence } = this.data;
    const x = Math.floor((column * confidence.width) / width),
      y = Math.floor((row * confidence.height) / height);
    return this.percents[y * confidence.width + x];
  }
}

async function load(data) {
  const parts = [data, data.confidence, data.objects];
  const [hierarchy, { percents }, objects] = await Promise.all(
    parts.map((part) => part && unpack(part.arrays)),
  );
  const regions = new Regions(data, hierarchy);
  return { regions, percents, objects: objects && new LabelImage(data, objects) };
}

async function start() {
  element("status").textContent = "Opening…";
  const data = JSON.parse(element("data").textContent),
    original = element("original");
  original.style.visibility = "hidden";
  const loaded = new Promise((resolve, reject) => {
    original.onload = resolve;
    original.onerror = () => reject(new Error("its picture is damaged"));
  });
  original.src = data.layers[0].picture;
  const [parts] = await Promise.all([load(data), loaded]);
  new Viewer(data, parts, recall()).draw();
  original.style.visibility = "";
  element("status").hidden = true;
}

start().catch(
  (error) => (element("status").textContent = `This page cannot be shown: ${error.message}`),
);
