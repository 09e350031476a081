"""The count and the size distribution of a table of objects."""

from typing import Any

import numpy as np

from mottle.core.errors import MottleError, check_number

_PERCENTS = (10, 50, 90)


def size_summary(table: Any, extent: float | None = None) -> dict[str, Any]:
    """The count, and the percentiles of the equivalent diameter, of a table of objects.

    Parameters
    ----------
    table : dict of columns or DataFrame
        From `object_table`, or several such tables joined. Only "diameter" and "unit" are read.
    extent : float, optional
        The area that was searched, or for a volume's objects the volume.

    Returns
    -------
    dict
        "count"; "count_per_area" if `extent` is given; "d10", "d50" and "d90" by number;
        "d10_area", "d50_area" and "d90_area", for the diameters under which lies that share of the
        objects' area; and their "unit". With no objects, the diameters are None. For a volume's
        objects, the names have "volume" in place of "area".

    Examples
    --------
    >>> import mottle
    >>> summary = mottle.size_summary({"diameter": [2, 2, 4, 10], "unit": ["µm"] * 4}, extent=800)
    >>> summary["count_per_area"], summary["d50"], summary["d50_area"]
    (0.005, 3.0, 10.0)
    """
    diameters, unit, measure = read_sizes(table)
    summary: dict[str, Any] = {"count": len(diameters)}
    if extent is not None:
        check_number("extent", extent, above=0)
        summary[f"count_per_{measure}"] = len(diameters) / float(extent)
    weighed = {"weights": weights_of(diameters, measure), "method": "inverted_cdf"}
    options: Any
    for ending, options in (("", {}), (f"_{measure}", weighed)):
        for percent in _PERCENTS:
            found = float(np.percentile(diameters, percent, **options)) if len(diameters) else None
            summary[f"d{percent}{ending}"] = found
    return summary | {"unit": unit}


def summarize_plane(table: Any, classes: Any) -> tuple[dict[str, Any], float]:
    """The `size_summary` of an image's objects, and its valid area, from its table of `classes`."""
    area = float(classes["area"].sum())
    return size_summary(table, area) | {"unit": classes["unit"][0]}, area


def summary_table(rows: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    """Summaries as a table. What a row lacks is None."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: np.array([row.get(name) for row in rows], object) for name in names}


def read_sizes(table: Any) -> tuple[np.ndarray, str, str]:
    """A table's diameters, their one unit, and whether its objects have an "area" or a "volume"."""
    if "diameter" not in table:
        raise MottleError('sizes need a table of objects with the column "diameter"')
    units = set(table["unit"]) if "unit" in table else set()
    if len(units) > 1:
        raise MottleError(f"the diameters are in different units: {', '.join(sorted(units))}")
    measure = "volume" if "volume" in table else "area"
    return np.asarray(table["diameter"], float), units.pop() if units else "", measure


def weights_of(diameters: np.ndarray, measure: str) -> np.ndarray:
    """In proportion to the objects' areas or volumes."""
    return diameters ** (3 if measure == "volume" else 2)
