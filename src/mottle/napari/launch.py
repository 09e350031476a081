"""Open napari with the panel, as `mottle paint` does."""

from collections.abc import Sequence

import napari

from mottle.napari.panel import Panel
from mottle.napari.reader import LayerData, add_layers


def open_viewer(layers: Sequence[LayerData]) -> tuple[napari.Viewer, Panel]:
    """A viewer with these layers, and the first of them chosen."""
    viewer = napari.Viewer(title="Mottle")
    panel = viewer.window.add_plugin_dock_widget("mottle", "Segment and paint")[1]
    add_layers(viewer, list(layers))
    return viewer, panel
