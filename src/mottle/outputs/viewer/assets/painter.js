// Draws labels at the screen's resolution, so that a frame costs the same for any size of image.

// On dense screens, more canvas pixels than this would make dragging slow.
const MOST_CANVAS_PIXELS = 2_400_000;
// From this zoom on, pixels show as squares. Below it, borders are smoothed.
const CLOSE_SCALE = 8;

const rgba = (red, green, blue, alpha) =>
  new Uint32Array(Uint8Array.of(red, green, blue, alpha).buffer)[0];
const HOVERED = rgba(255, 255, 255, 46),
  DIMMED = rgba(13, 15, 19, 150),
  DIMMED_HOVERED = rgba(13, 15, 19, 70);
// Ink by the number of a pixel's eight neighbours that lie across a border: this smooths the line.
const INK_ALPHAS = [0, 25, 105, 190, 230, 230, 230, 230, 230];
const inks = (red, green, blue, strength = 1) =>
  Uint32Array.from(INK_ALPHAS, (alpha) => rgba(red, green, blue, Math.min(255, strength * alpha)));
const PICTURE_INKS = { regions: inks(255, 255, 255), selection: inks(255, 190, 50, 1.6) };
// On a ramp, light and dark are values, so lines have colours of their own and nothing is shaded.
const RAMP_INKS = { regions: inks(255, 0, 170), selection: inks(0, 225, 255, 1.6) };

// Draws a `LabelImage` on some canvases.
class Painter {
  constructor(source, camera, canvases) {
    Object.assign(this, { source, camera, canvases });
  }

  // Find the label under each canvas pixel.
  look() {
    const { camera } = this,
      { clientWidth, clientHeight } = camera.stage;
    const density = Math.min(
      devicePixelRatio,
      Math.sqrt(MOST_CANVAS_PIXELS / (clientWidth * clientHeight)),
    );
    this.resize(Math.ceil(clientWidth * density) || 1, Math.ceil(clientHeight * density) || 1);
    const along = (count, extent, offset) =>
      Float64Array.from(
        { length: count },
        (_, index) => (((index + 0.5) * extent) / count - offset) / camera.scale,
      );
    const columns = along(this.width, clientWidth, camera.x),
      rows = along(this.height, clientHeight, camera.y);
    const smooth = camera.scale * density > 1.2 && camera.scale < CLOSE_SCALE;
    const { seen } = this,
      { labels, width, height } = this.source;
    seen.fill(0);
    for (let y = 0; y < rows.length; y++) {
      if (rows[y] < 0 || rows[y] >= height) continue;
      const start = Math.floor(rows[y]) * width,
        line = y * columns.length;
      for (let x = 0; x < columns.length; x++) {
        const column = columns[x];
        if (column < 0 || column >= width) continue;
        seen[line + x] = smooth
          ? votedLabel(labels, width, height, column, rows[y])
          : labels[start + (column | 0)];
      }
    }
  }

  resize(width, height) {
    if (width === this.width && height === this.height) return;
    const image = new ImageData(width, height);
    Object.assign(this, { width, height, image, pixels: new Uint32Array(image.data.buffer) });
    this.seen = new Uint32Array(width * height);
    for (const canvas of Object.values(this.canvases)) Object.assign(canvas, { width, height });
  }

  show(canvas) {
    canvas.getContext("2d").putImageData(this.image, 0, 0);
  }
}

class RegionPainter extends Painter {
  fill() {
    const colors = this.source.meanColors();
    this.paintLeaves(
      this.canvases.fill,
      this.source.numbers.map((number) => colors[number]),
    );
  }

  // Lighten the hovered region, and dim all but the selection. On a ramp, only outline the former.
  shade(hovered, { has, leaves }, onRamp) {
    const { numbers } = this.source,
      { shade } = this.canvases;
    shade.hidden = !(hovered || (leaves.length && !onRamp));
    if (shade.hidden) return;
    if (onRamp) {
      this.pixels.fill(0);
      const inside = numbers.map((number) => number === hovered);
      this.trace(inside, RAMP_INKS.regions, true);
      return this.show(shade);
    }
    this.paintLeaves(
      shade,
      numbers.map((number, leaf) => {
        if (!number) return 0;
        if (leaves.length && !has[leaf]) return number === hovered ? DIMMED_HOVERED : DIMMED;
        return number === hovered && !leaves.length ? HOVERED : 0;
      }),
    );
  }

  outline(showRegions, { has, leaves }, onRamp) {
    const { regions, selection } = onRamp ? RAMP_INKS : PICTURE_INKS;
    this.pixels.fill(0);
    if (showRegions) this.trace(this.source.numbers, regions, false);
    if (leaves.length) this.trace(Uint32Array.from(has), selection, true);
    this.canvases.lines.classList.toggle("shadowed", !onRamp);
    this.show(this.canvases.lines);
  }

  // Ink the borders between groups of leaves, and those with group 0 only if `framed`.
  trace(groupOfLeaf, shades, framed) {
    if (this.ink?.length !== this.seen.length) {
      this.groups = new Uint32Array(this.seen.length);
      this.ink = new Uint8Array(this.seen.length);
    }
    const { seen, groups, ink, pixels, width } = this;
    for (let at = 0; at < seen.length; at++) groups[at] = groupOfLeaf[seen[at]];
    ink.fill(0);
    for (const [dy, dx] of [
      [0, 1],
      [1, -1],
      [1, 0],
      [1, 1],
    ]) {
      const step = dy * width + dx,
        wrapping = dx > 0 ? width - 1 : dx < 0 ? 0 : -1;
      for (let at = 0; at < groups.length - step; at++) {
        const here = groups[at],
          there = groups[at + step];
        if (here === there || !(framed || (here && there)) || at % width === wrapping) continue;
        ink[at]++;
        ink[at + step]++;
      }
    }
    for (let at = 0; at < ink.length; at++) if (ink[at]) pixels[at] = shades[ink[at]];
  }

  paintLeaves(canvas, colorOfLeaf) {
    const { seen, pixels } = this;
    for (let at = 0; at < seen.length; at++) pixels[at] = colorOfLeaf[seen[at]];
    this.show(canvas);
  }
}

// Of the four pixels around a point, the label with the most bilinear weight: it rounds off steps.
function votedLabel(labels, width, height, column, row) {
  const x = Math.max(column - 0.5, 0),
    y = Math.max(row - 0.5, 0),
    left = x | 0,
    top = y | 0;
  const at = top * width + left,
    right = left + 1 < width ? 1 : 0,
    below = top + 1 < height ? width : 0;
  const a = labels[at],
    b = labels[at + right],
    c = labels[at + below],
    d = labels[at + below + right];
  if (a === b && a === c && a === d) return a;
  const u = x - left,
    v = y - top;
  let best = a,
    most = 0;
  for (let corner = 0; corner < 4; corner++) {
    const label = corner === 0 ? a : corner === 1 ? b : corner === 2 ? c : d;
    const weight =
      (1 - v) * ((a === label ? 1 - u : 0) + (b === label ? u : 0)) +
      v * ((c === label ? 1 - u : 0) + (d === label ? u : 0));
    if (weight > most) {
      best = label;
      most = weight;
    }
  }
  return best;
}
