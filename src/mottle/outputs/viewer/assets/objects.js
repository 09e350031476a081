// The layer of objects: each in a colour that sets it off from those next to it.

const OBJECT_COLORS = [
  [86, 180, 233],
  [230, 159, 0],
  [0, 200, 140],
  [240, 228, 66],
  [230, 120, 200],
  [255, 100, 60],
  [150, 130, 255],
];
const OBJECT_FILLS = OBJECT_COLORS.map((color) => rgba(...color, 130)),
  OBJECT_EDGES = OBJECT_COLORS.map((color) => rgba(...color, 255)),
  HOVERED_OBJECT = rgba(255, 255, 255, 170);

class ObjectPainter extends Painter {
  draw(hovered) {
    const { seen, pixels, width } = this;
    for (let at = 0; at < seen.length; at++) {
      const own = seen[at];
      if (!own) pixels[at] = 0;
      else if (
        own !== seen[at - 1] ||
        own !== seen[at + 1] ||
        own !== seen[at - width] ||
        own !== seen[at + width]
      )
        pixels[at] = OBJECT_EDGES[own % OBJECT_COLORS.length];
      else pixels[at] = own === hovered ? HOVERED_OBJECT : OBJECT_FILLS[own % OBJECT_COLORS.length];
    }
    this.show(this.canvases.objects);
  }
}

function objectCard({ areas, diameters }, unit, number) {
  return {
    name: `Object ${number}`,
    area: sizeText(areas[number], unit, 2),
    note: () => `Diameter ${sizeText(diameters[number], unit)}`,
  };
}
