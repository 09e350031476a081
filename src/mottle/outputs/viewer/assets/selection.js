// The selection and its history. It holds leaves, not regions, so it outlives a change of detail.

class LeafSelection {
  // A step is the leaves that it flips, as runs [first, end], so doing it again undoes it.
  constructor(regions, { done = [], undone = [] } = {}) {
    Object.assign(this, { regions, done, undone, has: new Uint8Array(regions.areas.length) });
    this.flip(done.flat());
  }

  // A region that is partly selected becomes wholly so.
  toggle(number) {
    const leaves = this.regions.leavesOf(number),
      missing = leaves.filter((leaf) => !this.has[leaf]);
    this.change(missing.length ? missing : leaves);
  }

  clear() {
    if (this.leaves.length) this.change(this.leaves);
  }

  undo() {
    this.move(this.done, this.undone);
  }

  redo() {
    this.move(this.undone, this.done);
  }

  change(leaves) {
    const runs = [];
    for (const leaf of leaves) {
      if (runs.at(-1)?.[1] === leaf) runs.at(-1)[1]++;
      else runs.push([leaf, leaf + 1]);
    }
    this.undone = [runs];
    this.redo();
  }

  move(from, to) {
    if (!from.length) return;
    to.push(from.pop());
    this.flip(to.at(-1));
  }

  flip(runs) {
    for (const [first, end] of runs) for (let leaf = first; leaf < end; leaf++) this.has[leaf] ^= 1;
    this.leaves = [];
    this.has.forEach((selected, leaf) => selected && this.leaves.push(leaf));
  }
}
