// PNG files written byte by byte: a canvas has no palette, and may alter its pixels.

const GREY = 0,
  RGB = 2,
  INDEXED = 3;

const CRC_TABLE = new Uint32Array(256).map((_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

const bigEndian = (number) =>
  [number >>> 24, number >>> 16, number >>> 8, number].map((byte) => byte & 255);
const ascii = (text) => new TextEncoder().encode(text);

function crc32(...parts) {
  let crc = ~0;
  for (const part of parts) {
    for (const byte of part) crc = CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8);
  }
  return ~crc >>> 0;
}

function pngChunk(name, content) {
  const check = crc32(ascii(name), content);
  return [bigEndian(content.length), ascii(name), content, bigEndian(check)].map(
    (part) => new Uint8Array(part),
  );
}

const textChunk = (key, text) => pngChunk("tEXt", ascii(`${key}\0${text}`));

// The picture in which each leaf has its entry of `values`: one byte, or three for RGB.
async function leavesPng({ labels, width, height }, values, kind, chunks = []) {
  const firstShift = kind === RGB ? 16 : 0;
  const rows = new Uint8Array(height * (1 + width * (kind === RGB ? 3 : 1)));
  for (let row = 0, pixel = 0, at = 0; row < height; row++) {
    at++; // Each row starts with its filter, which is none.
    for (let column = 0; column < width; column++) {
      const value = values[labels[pixel++]];
      for (let shift = firstShift; shift >= 0; shift -= 8) rows[at++] = value >> shift;
    }
  }
  const deflated = new Blob([rows]).stream().pipeThrough(new CompressionStream("deflate"));
  return new Blob(
    [
      new Uint8Array([0x89, ...ascii("PNG\r\n\x1a\n")]),
      ...pngChunk("IHDR", [...bigEndian(width), ...bigEndian(height), 8, kind, 0, 0, 0]),
      ...chunks,
      ...pngChunk("IDAT", new Uint8Array(await new Response(deflated).arrayBuffer())),
      ...pngChunk("IEND", []),
    ],
    { type: "image/png" },
  );
}

// The cut as `mottle segment` would write it, so that `read_labels` gives its numbers back.
function labelsPng(regions, { palette, scramble, software }) {
  const signature = textChunk("Software", software);
  if (regions.count < palette.length / 3) {
    return leavesPng(regions, regions.numbers, INDEXED, [
      ...pngChunk("PLTE", palette),
      ...signature,
    ]);
  }
  return leavesPng(
    regions,
    regions.numbers.map((number) => Math.imul(number, scramble)),
    RGB,
    signature,
  );
}

// The note says which part of the image the page shows, so that `--mask` can place it.
function maskPng({ regions, has }, note) {
  const shades = has.map((selected) => 255 * selected);
  return leavesPng(regions, shades, GREY, textChunk(...note));
}

async function download(name, pending) {
  const link = Object.assign(document.createElement("a"), {
    download: name,
    href: URL.createObjectURL(await pending),
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
