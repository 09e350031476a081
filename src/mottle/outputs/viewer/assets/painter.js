// Draws regions at the screen's resolution, so that a frame costs the same for any size of image.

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
const WHITE_INK = Uint32Array.from(INK_ALPHAS, (alpha) => rgba(255, 255, 255, alpha));
const ACCENT_INK = Uint32Array.from(INK_ALPHAS, (alpha) =>
  rgba(255, 190, 50, Math.min(255, 1.6 * alpha)),
);

class Painter {
  constructor(regions, camera, canvases) {
    Object.assign(this, { regions, camera, canvases });
  }

  // Find the leaf under each canvas pixel.
  look() {
    const { regions, camera } = this,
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
      { leaves, width, height } = regions;
    seen.fill(0);
    for (let y = 0; y < rows.length; y++) {
      if (rows[y] < 0 || rows[y] >= height) continue;
      const start = Math.floor(rows[y]) * width,
        line = y * columns.length;
      for (let x = 0; x < columns.length; x++) {
        const column = columns[x];
        if (column < 0 || column >= width) continue;
        seen[line + x] = smooth
          ? votedLeaf(leaves, width, height, column, rows[y])
          : leaves[start + (column | 0)];
      }
    }
  }

  resize(width, height) {
    if (width === this.width && height === this.height) return;
    const size = width * height,
      image = new ImageData(width, height);
    Object.assign(this, { width, height, image, pixels: new Uint32Array(image.data.buffer) });
    Object.assign(this, {
      seen: new Uint32Array(size),
      groups: new Uint32Array(size),
      ink: new Uint8Array(size),
    });
    for (const canvas of Object.values(this.canvases)) Object.assign(canvas, { width, height });
  }

  fill() {
    const colors = this.regions.meanColors();
    this.paintLeaves(
      this.canvases.fill,
      this.regions.numbers.map((number) => colors[number]),
    );
  }

  // Lighten the hovered region, and dim all but the selection.
  shade(hovered) {
    const { numbers, selected, selectedArea } = this.regions;
    this.canvases.shade.hidden = !(hovered || selectedArea);
    if (this.canvases.shade.hidden) return;
    this.paintLeaves(
      this.canvases.shade,
      numbers.map((number, leaf) => {
        if (!number) return 0;
        if (selectedArea && !selected[leaf]) return number === hovered ? DIMMED_HOVERED : DIMMED;
        return number === hovered && !selectedArea ? HOVERED : 0;
      }),
    );
  }

  outline(showRegions) {
    const { numbers, selected, selectedArea } = this.regions;
    this.pixels.fill(0);
    if (showRegions) this.trace(numbers, WHITE_INK, false);
    if (selectedArea) this.trace(Uint32Array.from(selected), ACCENT_INK, true);
    this.show(this.canvases.lines);
  }

  // Ink the borders between groups of leaves, and those with group 0 only if `framed`.
  trace(groupOfLeaf, inks, framed) {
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
    for (let at = 0; at < ink.length; at++) if (ink[at]) pixels[at] = inks[ink[at]];
  }

  paintLeaves(canvas, colorOfLeaf) {
    const { seen, pixels } = this;
    for (let at = 0; at < seen.length; at++) pixels[at] = colorOfLeaf[seen[at]];
    this.show(canvas);
  }

  show(canvas) {
    canvas.getContext("2d").putImageData(this.image, 0, 0);
  }
}

// Of the four pixels around a point, the leaf with the most bilinear weight: it rounds off steps.
function votedLeaf(leaves, width, height, column, row) {
  const x = Math.max(column - 0.5, 0),
    y = Math.max(row - 0.5, 0),
    left = x | 0,
    top = y | 0;
  const at = top * width + left,
    right = left + 1 < width ? 1 : 0,
    below = top + 1 < height ? width : 0;
  const a = leaves[at],
    b = leaves[at + right],
    c = leaves[at + below],
    d = leaves[at + below + right];
  if (a === b && a === c && a === d) return a;
  const u = x - left,
    v = y - top;
  let best = a,
    most = 0;
  for (let corner = 0; corner < 4; corner++) {
    const leaf = corner === 0 ? a : corner === 1 ? b : corner === 2 ? c : d;
    const weight =
      (1 - v) * ((a === leaf ? 1 - u : 0) + (b === leaf ? u : 0)) +
      v * ((c === leaf ? 1 - u : 0) + (d === leaf ? u : 0));
    if (weight > most) {
      best = leaf;
      most = weight;
    }
  }
  return best;
}
