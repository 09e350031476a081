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
  constructor(data, regions) {
    Object.assign(this, { data, regions, stale: FRESH, point: null, hovered: 0 });
    this.camera = new Camera(element("stage"), data, () => this.redraw(VIEW));
    this.painter = new Painter(regions, this.camera, {
      fill: element("fill"),
      shade: element("shade"),
      lines: element("lines"),
    });
    this.buttons = buildPanels(data, (layer) =>
      this.choose(layer.color && layer === this.layer ? data.layers[0] : layer),
    );
    this.membershipCard = buildMembershipCard(() => this.choose(this.lastClass));
    this.lastClass = data.classes[0];
    for (const picture of [element("original"), element("layer")]) {
      Object.assign(picture, { width: data.width, height: data.height });
    }
    Object.assign(element("count"), { min: regions.fewest, max: regions.most });
    element("count").style.setProperty("--digits", String(regions.most).length);
    element("slider").disabled = regions.fewest === regions.most;
    this.listen();
    this.choose(data.layers[0]);
    this.setCount(data.count);
    this.camera.fit();
  }

  listen() {
    const { data, regions, camera } = this,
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
    element("outlines").onchange = () => this.redraw(REGIONS);
    element("opacity").oninput = ({ target }) => {
      element("layer").style.opacity = element("fill").style.opacity = target.value / 100;
      fillTrack(target);
    };
    element("zoom-in").onclick = () => camera.zoom(ZOOM_STEP);
    element("zoom-out").onclick = () => camera.zoom(1 / ZOOM_STEP);
    element("zoom-fit").onclick = () => camera.fit();
    element("clear").onclick = () => this.select(null);
    element("save-mask").onclick = () => download(`${data.stem}.mask.png`, maskPng(regions));
    element("save-labels").onclick = () => {
      download(`${data.stem}.${regions.count}-regions.png`, labelsPng(regions, data.labelFile));
    };
    element("stage").onblur = () => this.pointAt(null);
    document.onkeydown = (event) => {
      const action = this.actionFor(event);
      if (
        !action ||
        event.metaKey ||
        (event.ctrlKey && !event.altKey) ||
        event.target === element("count")
      )
        return;
      event.preventDefault();
      action();
    };
  }

  actionFor({ key, shiftKey, target }) {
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
      escape: () => this.select(null),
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
    this.point = point;
    this.redraw(POINTER);
  }

  // Add or remove the region at a point, or with no point, clear the selection.
  select(point) {
    const { regions } = this,
      number = point && this.numberAt(point);
    if (!point) regions.clearSelection();
    if (number) regions.toggle(number);
    this.point = point ?? this.point;
    element("clear").hidden = element("save-mask").disabled = !regions.selectedArea;
    element("selected").textContent = regions.selectedArea
      ? `${areaText(regions.selectedArea, this.data)} selected`
      : "";
    this.redraw(REGIONS);
  }

  numberAt(point) {
    return this.regions.numberAt(...this.camera.toImage(point));
  }

  stepCount(direction) {
    this.setCount(this.regions.count + direction * Math.max(1, COUNT_STEP * this.regions.count));
  }

  setCount(wanted, moveSlider = true) {
    this.regions.cut(wanted);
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
    // The one layer with no picture is the mean colours, which follow the cut.
    element("fill").hidden = Boolean(layer.picture);
    element("layer").hidden = original || !layer.picture;
    if (!element("layer").hidden) element("layer").src = layer.picture;
    showScale(layer);
    this.redraw(REGIONS);
  }

  redraw(stale) {
    if (this.stale === FRESH) requestAnimationFrame(() => this.draw());
    this.stale = Math.max(this.stale, stale);
  }

  draw() {
    const { stale, camera, painter, point } = this;
    this.stale = FRESH;
    if (stale >= VIEW) {
      const transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})`;
      element("original").style.transform = element("layer").style.transform = transform;
      camera.stage.classList.toggle("close", camera.scale >= CLOSE_SCALE);
      element("zoom-fit").textContent = percent(camera.scale);
      painter.look();
    }
    if (stale >= REGIONS) {
      if (!element("fill").hidden) painter.fill();
      painter.outline(element("outlines").checked);
    }
    const hovered = point ? this.numberAt(point) : 0;
    if (stale >= REGIONS || hovered !== this.hovered) {
      painter.shade((this.hovered = hovered));
      if (hovered) fillTip(this.data, hovered, this.regions.describe(hovered));
    }
    element("tip").hidden = !hovered;
    element("cursor").hidden = !point?.byKey;
    if (point) {
      element("cursor").style.translate = `${point.x}px ${point.y}px`;
      placeTip(point);
    }
  }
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
  const [regions] = await Promise.all([Regions.load(data), loaded]);
  new Viewer(data, regions).draw();
  original.style.visibility = "";
  element("status").hidden = true;
}

start().catch(
  (error) => (element("status").textContent = `This page cannot be shown: ${error.message}`),
);
