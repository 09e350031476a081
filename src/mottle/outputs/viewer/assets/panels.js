// The page's text and lists. Names are only ever set as text, never as markup.

const element = (id) => document.getElementById(id);

// Text that is set again unchanged would be read aloud again.
function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function fromTemplate(id, { name, thumbnail, color, share, percent }) {
  const item = element(id).content.firstElementChild.cloneNode(true);
  item.title = item.querySelector(".name").textContent = name;
  if (thumbnail) item.querySelector("img").src = thumbnail;
  if (color) {
    item.style.setProperty("--color", color);
    item.querySelector(".share").textContent = `${share && !percent ? "<1" : percent}%`;
    item.querySelector(".bar i").style.width = `${100 * share}%`;
  }
  return item;
}

function buildHeader(data) {
  document.title = data.name ? `${data.name} · Mottle` : "Mottle";
  setText("name", data.name || "Mottle");
  for (const fact of data.facts)
    element("facts").appendChild(document.createElement("span")).textContent = fact;
  document.body.style.setProperty("--aspect", data.width / data.height);
}

// Add a button to a list of layers or of classes.
function addButton(list, layer, onclick) {
  const button = fromTemplate(list === "legend" ? "class-row" : "layer-card", layer);
  return Object.assign(element(list).appendChild(button), { onclick });
}

function fillTrack(slider) {
  slider.style.setProperty("--value", `${(100 * slider.value) / slider.max}%`);
}

function showScale({ name, ramp, color, caption }) {
  element("scale").hidden = !(ramp || caption);
  element("scale-values").hidden = !ramp;
  setText("scale-name", caption ?? (color ? `Membership of ${name}` : name));
  if (ramp) element("ramp").style.background = `linear-gradient(to right, ${ramp})`;
}

function showSelection({ regions, leaves, done, undone }, unit) {
  element("clear").disabled = element("save-mask").disabled = !leaves.length;
  element("undo").disabled = !done.length;
  element("redo").disabled = !undone.length;
  const size = leaves.length ? areaText(regions.describe(leaves), unit) : "Nothing";
  setText("selected", `${size} selected`);
}
