// The hierarchy and its current cut. Its labels are leaves, which count from 1, and 0 is masked.

class Regions extends LabelImage {
  constructor(data, arrays) {
    super(data, arrays);
    this.nClasses = data.classes.length;
    this.fewest = this.areas.length - 1 - this.links.length / 2;
    this.most = this.fewest + this.splits.length;
    this.numbers = new Uint32Array(this.areas.length);
  }

  // As Hierarchy.cut: undo the last splits, and number regions in the order of their lowest leaves.
  cut(count) {
    const { links, splits, numbers } = this;
    this.count = Math.min(Math.max(Math.round(count), this.fewest), this.most);
    const undone = new Uint8Array(links.length / 2);
    for (const link of splits.subarray(this.most - this.count)) undone[link] = 1;
    const roots = numbers.map((_, leaf) => leaf);
    const find = (leaf) => {
      while (roots[leaf] !== leaf) leaf = roots[leaf] = roots[roots[leaf]];
      return leaf;
    };
    for (let link = 0; link < undone.length; link++) {
      if (undone[link]) continue;
      const first = find(links[2 * link] + 1),
        second = find(links[2 * link + 1] + 1);
      roots[Math.max(first, second)] = Math.min(first, second);
    }
    for (let leaf = 1, next = 1; leaf < roots.length; leaf++) {
      numbers[leaf] = roots[leaf] === leaf ? next++ : numbers[roots[leaf]];
    }
  }

  numberAt(column, row) {
    return this.numbers[this.labelAt(column, row)];
  }

  leavesOf(number) {
    const found = [];
    this.numbers.forEach((each, leaf) => each === number && found.push(leaf));
    return found;
  }

  // Of some leaves: pixels, area in the image's unit, and mean memberships and confidence.
  describe(leaves) {
    const sums = new Float64Array(this.nClasses);
    let pixels = 0,
      area = 0,
      confidence = 0;
    for (const leaf of leaves) {
      const weight = this.areas[leaf];
      pixels += weight;
      area += weight * this.pixelAreas[leaf];
      confidence += weight * this.confidences[leaf];
      for (let k = 0; k < sums.length; k++)
        sums[k] += weight * this.memberships[leaf * sums.length + k];
    }
    const mean = (sum) => sum / pixels / 255;
    return { pixels, area, confidence: mean(confidence), memberships: sums.map(mean) };
  }

  // Each region's mean colour, as a canvas pixel.
  meanColors() {
    const sums = new Float64Array(4 * (this.count + 1));
    for (let leaf = 1; leaf < this.numbers.length; leaf++) {
      const at = 4 * this.numbers[leaf],
        area = this.areas[leaf];
      for (let channel = 0; channel < 3; channel++)
        sums[at + channel] += area * this.colors[3 * leaf + channel];
      sums[at + 3] += area;
    }
    const bytes = new Uint8ClampedArray(sums.length);
    for (let at = 4; at < sums.length; at++)
      bytes[at] = at % 4 === 3 ? 255 : sums[at] / sums[at | 3];
    return new Uint32Array(bytes.buffer);
  }
}
