"""The napari plugin. Only napari and `mottle paint` import it."""
