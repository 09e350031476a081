// The page's text and lists. Names are only ever set as text, never as markup.

const MOST_IN_TIP = 5;
const TIP_GAP = 18;
const THOUSANDFOLD = { µm: "mm", m: "km" };

const element = (id) => document.getElementById(id);
const whole = (number) => number.toLocaleString("en");
const percent = (share) => `${share > 0 && share < 0.005 ? "<1" : Math.round(100 * share)}%`;

function areaText(pixels, { pixelArea, unit }) {
  if (!unit) return `${whole(pixels)} px`;
  const area = pixels * pixelArea;
  const [size, name] =
    area >= 1e6 && THOUSANDFOLD[unit] ? [area / 1e6, THOUSANDFOLD[unit]] : [area, unit];
  return `${size.toLocaleString("en", { maximumSignificantDigits: 4 })} ${name}² (${whole(pixels)} px)`;
}

function fromTemplate(id, { name, thumbnail, color, share }) {
  const item = element(id).content.firstElementChild.cloneNode(true);
  item.title = item.querySelector(".name").textContent = name;
  if (thumbnail) item.querySelector("img").src = thumbnail;
  if (color) {
    item.style.setProperty("--color", color);
    item.querySelector(".share").textContent = percent(share);
    item.querySelector(".bar i").style.width = `${100 * share}%`;
  }
  return item;
}

// Fill in the header and the lists, and return each layer's button.
function buildPanels(data, onChoose) {
  document.title = data.name ? `${data.name} · Mottle` : "Mottle";
  element("name").textContent = data.name || "Mottle";
  element("facts").textContent = data.facts;
  document.body.style.setProperty("--aspect", data.width / data.height);
  const buttons = new Map();
  for (const [list, template, layers] of [
    ["layers", "layer-card", data.layers],
    ["legend", "class-row", data.classes],
  ]) {
    for (const layer of layers) {
      const button = element(list).appendChild(fromTemplate(template, layer));
      button.onclick = () => onChoose(layer);
      buttons.set(layer, button);
    }
  }
  return buttons;
}

// A sixth card stands for the membership of the class that was last chosen.
function buildMembershipCard(onChoose) {
  const card = element("layers").appendChild(fromTemplate("layer-card", { name: "Membership" }));
  card.onclick = onChoose;
  return card;
}

function fillTrack(slider) {
  slider.style.setProperty("--value", `${(100 * slider.value) / slider.max}%`);
}

function showScale({ name, ramp, color }) {
  element("scale").hidden = !ramp;
  element("scale-name").textContent = color ? `Membership of ${name}` : name;
  if (ramp) element("ramp").style.background = `linear-gradient(to right, ${ramp})`;
}

function fillTip(data, number, { area, memberships }) {
  element("tip-name").textContent = `Region ${number}`;
  element("tip-area").textContent = areaText(area, data);
  const rows = data.classes
    .map(({ name, color }, index) => ({ name, color, share: memberships[index] }))
    .sort((first, second) => second.share - first.share)
    .filter(({ share }, rank) => rank === 0 || (rank < MOST_IN_TIP && share >= 0.005));
  element("tip-classes").replaceChildren(...rows.map((row) => fromTemplate("tip-row", row)));
}

// Beside the point, on whichever side has room.
function placeTip(point) {
  const tip = element("tip"),
    frame = element("frame");
  const beside = (at, size, room) =>
    Math.max(4, at + TIP_GAP + size < room ? at + TIP_GAP : at - TIP_GAP - size);
  const x = beside(point.x, tip.offsetWidth, frame.clientWidth),
    y = beside(point.y, tip.offsetHeight, frame.clientHeight);
  tip.style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
}
