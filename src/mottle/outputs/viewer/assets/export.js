// The dialog that says how to save the cut or the selection as polygons and as a GeoTIFF.

function openExport({ commands, maskNote }, regions, selection) {
  element("in-shell").hidden = !commands.inShell;
  element("in-python").hidden = commands.inShell;
  setText("cut-title", regions.count === 1 ? "The region" : `The ${whole(regions.count)} regions`);
  setText("cut-command", commands.cut.join(regions.count));
  // Each selection has its own name, or a browser would number its file and an old one be read.
  const code = crc32(ascii(FINGERPRINT), selection.has).toString(16).padStart(8, "0");
  const name = `selection-${code}.png`;
  element("selection-export").hidden = !selection.leaves.length;
  setText("selection-command", commands.selection.join(code));
  setText("save-selection", `Download ${name}`);
  element("save-selection").onclick = () => download(name, maskPng(selection, maskNote));
  for (const button of element("export").querySelectorAll(".copy")) {
    button.textContent = "Copy";
    button.onclick = () => copy(button.previousElementSibling, button);
  }
  element("export").showModal();
}

// Where the clipboard is closed to the page, the text is left selected for the reader to copy.
async function copy(source, button) {
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
}
