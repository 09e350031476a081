// The card that describes what is under the pointer.

const MOST_IN_CARD = 5;
// Lesser memberships are summed up in one row.
const LEAST_IN_CARD = 0.005;
const CARD_GAP = 18;

// A card's `note` is given the confidence at the pointer, which changes within a region.
function regionCard(data, number, { memberships, confidence, ...size }) {
  const classes = data.classes
    .map(({ name, color }, index) => ({ name, color, share: memberships[index] }))
    .sort((first, second) => second.share - first.share);
  const named = classes.filter(({ share }) => share >= LEAST_IN_CARD).slice(0, MOST_IN_CARD);
  const rest = classes.slice(named.length).reduce((sum, { share }) => sum + share, 0);
  const rows = withPercents([...named, { name: "Others", color: "var(--quiet)", share: rest }]);
  return {
    name: `Region ${number}`,
    area: areaText(size, data.unit),
    note: (here) => `Confidence ${here}% here, mean ${Math.round(100 * confidence)}%`,
    rows: rows.filter(({ percent }) => percent),
  };
}

function fillCard({ name, area, rows = [] }) {
  setText("tip-name", name);
  setText("tip-area", area);
  element("tip-classes").replaceChildren(...rows.map((row) => fromTemplate("tip-row", row)));
}

// Beside the point, on whichever side has room. On a phone the styles hold it below the image.
function placeCard(point) {
  const card = element("tip"),
    frame = element("frame");
  const beside = (at, size, room) =>
    Math.max(4, at + CARD_GAP + size < room ? at + CARD_GAP : at - CARD_GAP - size);
  const x = beside(point.x, card.offsetWidth, frame.clientWidth),
    y = beside(point.y, card.offsetHeight, frame.clientHeight);
  card.style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
  card.classList.toggle("touched", Boolean(point.byTouch));
}
