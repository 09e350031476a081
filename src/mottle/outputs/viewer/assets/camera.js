// Zoom and pan. An image's point (column, row) is at (x + scale·column, y + scale·row) on the stage.

const MOST_SCALE = 48;
const FIT_MARGIN = 0.025;
// A press that moves less than this, in CSS pixels, is a click.
const CLICK_SLACK = 5;

class Camera {
  constructor(stage, { width, height }, onChange) {
    Object.assign(this, { stage, width, height, onChange, fitted: true });
  }

  get fitScale() {
    return (
      (1 - 2 * FIT_MARGIN) *
      Math.min(this.stage.clientWidth / this.width, this.stage.clientHeight / this.height)
    );
  }

  get centre() {
    return { x: this.stage.clientWidth / 2, y: this.stage.clientHeight / 2 };
  }

  toImage({ x, y }) {
    return [(x - this.x) / this.scale, (y - this.y) / this.scale];
  }

  fit() {
    const { centre, fitScale } = this;
    this.scale = fitScale;
    this.moveTo(centre.x - (fitScale * this.width) / 2, centre.y - (fitScale * this.height) / 2);
    this.fitted = true;
  }

  pan(dx, dy) {
    this.moveTo(this.x + dx, this.y + dy);
  }

  zoom(factor, point = this.centre) {
    const [column, row] = this.toImage(point);
    const least = Math.min(this.fitScale / 2, 1),
      most = Math.max(MOST_SCALE, this.fitScale);
    this.scale = Math.min(Math.max(this.scale * factor, least), most);
    this.moveTo(point.x - this.scale * column, point.y - this.scale * row);
  }

  // The image always covers the stage's centre, so it cannot be lost.
  moveTo(x, y) {
    const { centre, scale } = this;
    this.x = Math.min(Math.max(x, centre.x - scale * this.width), centre.x);
    this.y = Math.min(Math.max(y, centre.y - scale * this.height), centre.y);
    this.fitted = false;
    this.onChange();
  }
}

// Drag, pinch and wheel steer the camera. `onPoint` gets the pointer's place, or null.
function steer(camera, { onPoint, onClick }) {
  const { stage } = camera,
    pressed = new Map();
  const place = (event) => {
    const box = stage.getBoundingClientRect();
    const byTouch = event.pointerType === "touch";
    return { x: event.clientX - box.left, y: event.clientY - box.top, byTouch };
  };
  const distance = (first, second) => Math.hypot(first.x - second.x, first.y - second.y);
  let dragging = false;

  stage.onpointerdown = (event) => {
    if (event.button !== 0) return;
    stage.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, place(event));
    dragging = pressed.size > 1;
  };
  stage.onpointermove = (event) => {
    const now = place(event),
      before = pressed.get(event.pointerId);
    if (!before) return onPoint(now);
    dragging ||= distance(now, before) > CLICK_SLACK;
    if (!dragging) return;
    stage.classList.add("dragging");
    onPoint(null);
    pressed.set(event.pointerId, now);
    const other = [...pressed.values()].find((point) => point !== now);
    if (other) camera.zoom(distance(now, other) / (distance(before, other) || 1), other);
    else camera.pan(now.x - before.x, now.y - before.y);
  };
  stage.onpointerup = stage.onpointercancel = (event) => {
    if (!pressed.delete(event.pointerId)) return;
    stage.classList.remove("dragging");
    if (event.type === "pointerup" && !dragging) onClick(place(event));
  };
  // A finger leaves as soon as it lifts, and its region's figures should stay.
  stage.onpointerleave = (event) => event.pointerType === "touch" || onPoint(null);
  stage.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      // Wheels may count in lines, and a touchpad's pinch comes as small steps with Ctrl held.
      const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1);
      camera.zoom(2 ** (-pixels / 300), place(event));
    },
    { passive: false },
  );
  new ResizeObserver(() => (camera.fitted ? camera.fit() : camera.pan(0, 0))).observe(stage);
}
