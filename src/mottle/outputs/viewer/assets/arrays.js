// The arrays that the page carries, each deflated in a data: URL.

async function unpack(arrays) {
  const entries = Object.entries(arrays).map(async ([name, [kind, url]]) => {
    const bytes = (await fetch(url)).body.pipeThrough(new DecompressionStream("deflate"));
    return [name, new globalThis[`${kind}Array`](await new Response(bytes).arrayBuffer())];
  });
  return Object.fromEntries(await Promise.all(entries));
}

// A label for each pixel, from runs of equal labels.
class LabelImage {
  constructor({ width, height }, { runLabels, runLengths, ...arrays }) {
    Object.assign(this, { width, height, labels: new Uint32Array(width * height) }, arrays);
    for (let run = 0, start = 0; run < runLabels.length; run++) {
      this.labels.fill(runLabels[run], start, (start += runLengths[run]));
    }
  }

  labelAt(column, row) {
    const inside = column >= 0 && row >= 0 && column < this.width && row < this.height;
    return inside ? this.labels[Math.floor(row) * this.width + Math.floor(column)] : 0;
  }
}
