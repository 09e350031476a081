// Sizes and shares as text.

const THOUSANDFOLD = { µm: "mm", m: "km" };

const whole = (number) => number.toLocaleString("en");
const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 4 });

// A length, or with a power of 2, an area.
function sizeText(size, unit, power = 1) {
  if (unit === "pixel") return `${power === 2 ? whole(size) : rounded(size)} px`;
  const larger = size >= 1000 ** power && THOUSANDFOLD[unit];
  const text = larger ? `${rounded(size / 1000 ** power)} ${larger}` : `${rounded(size)} ${unit}`;
  return power === 2 ? `${text}²` : text;
}

function areaText({ pixels, area }, unit) {
  const inPixels = sizeText(pixels, "pixel", 2);
  return unit === "pixel" ? inPixels : `${sizeText(area, unit, 2)} (${inPixels})`;
}

// The rows, each with its share as a whole `percent`. The largest remainders make these add to 100.
function withPercents(rows) {
  const total = rows.reduce((sum, { share }) => sum + share, 0) || 1;
  const exact = rows.map(({ share }) => (100 * share) / total),
    percents = exact.map(Math.floor);
  const byRemainder = [...rows.keys()].sort((a, b) => (exact[b] % 1) - (exact[a] % 1));
  const short = 100 - percents.reduce((sum, percent) => sum + percent);
  for (const index of byRemainder.slice(0, short)) percents[index]++;
  return rows.map((row, index) => ({ ...row, percent: percents[index] }));
}
