// The hierarchy, its current cut, and the selection. Leaves count from 1, and 0 is masked.

async function unpack(url, ArrayType) {
  const bytes = (await fetch(url)).body.pipeThrough(new DecompressionStream("deflate"));
  return new ArrayType(await new Response(bytes).arrayBuffer());
}

class Regions {
  static async load(data) {
    const names = ["runLeaves", "runLengths", "areas", "links", "splits"];
    const arrays = await Promise.all([
      ...names.map(async (name) => [name, await unpack(data.arrays[name], Uint32Array)]),
      ...["colors", "memberships"].map(async (name) => [
        name,
        await unpack(data.arrays[name], Uint8Array),
      ]),
    ]);
    return new Regions(data, Object.fromEntries(arrays));
  }

  constructor({ width, height, classes }, { runLeaves, runLengths, ...arrays }) {
    Object.assign(this, { width, height, nClasses: classes.length }, arrays);
    this.leaves = new Uint32Array(width * height);
    for (let run = 0, start = 0; run < runLeaves.length; run++) {
      this.leaves.fill(runLeaves[run], start, (start += runLengths[run]));
    }
    this.fewest = this.areas.length - 1 - this.links.length / 2;
    this.most = this.fewest + this.splits.length;
    this.numbers = new Uint32Array(this.areas.length);
    // Leaves, not regions, are selected, so that a selection outlives a change of detail.
    this.selected = new Uint8Array(this.areas.length);
    this.selectedArea = 0;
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
    const inside = column >= 0 && row >= 0 && column < this.width && row < this.height;
    return inside
      ? this.numbers[this.leaves[Math.floor(row) * this.width + Math.floor(column)]]
      : 0;
  }

  leavesOf(number) {
    const found = [];
    this.numbers.forEach((each, leaf) => each === number && found.push(leaf));
    return found;
  }

  // A region's area in pixels, and its mean membership of each class.
  describe(number) {
    const sums = new Float64Array(this.nClasses);
    let area = 0;
    for (const leaf of this.leavesOf(number)) {
      area += this.areas[leaf];
      for (let k = 0; k < sums.length; k++) {
        sums[k] += this.areas[leaf] * this.memberships[leaf * sums.length + k];
      }
    }
    return { area, memberships: sums.map((sum) => sum / area / 255) };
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

  toggle(number) {
    const leaves = this.leavesOf(number);
    const select = leaves.some((leaf) => !this.selected[leaf]);
    for (const leaf of leaves) {
      this.selectedArea += (select - this.selected[leaf]) * this.areas[leaf];
      this.selected[leaf] = select;
    }
  }

  clearSelection() {
    this.selected.fill(0);
    this.selectedArea = 0;
  }
}
