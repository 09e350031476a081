"""Images larger than memory: the same stages, applied tile by tile on Dask."""
