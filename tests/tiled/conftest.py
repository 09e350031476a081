import pytest

pytest.importorskip("dask.array")
pytest.importorskip("zarr")


@pytest.fixture
def tile_side(monkeypatch):
    """Make tiles small, so that a small image has many seams. Not for writing files."""
    return lambda side: monkeypatch.setattr("mottle.tiled.maps.TILE_SIDE", side)
