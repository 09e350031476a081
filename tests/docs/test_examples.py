"""Run the examples of the README and the docs, each page in a folder of sample files.

A page's `python` blocks share one namespace. Of its `sh` blocks, the `mottle` commands run.
A block is left out if the line before it is `<!-- not run: the reason -->`.
"""

import glob
import itertools
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from particles import balls, photograph, scattered

from mottle.cli import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .+? -->\n)?^```(\w*)\n((?s:.*?))^```$", re.MULTILINE)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (kind, code) for excuse, kind, code in blocks if kind in ("python", "sh") and not excuse
    ]


def commands(code):
    """Each `mottle` command's arguments, up to a pipe or a redirection, with globs expanded."""
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("mottle "):
            words = shlex.split(line, comments=True)[1:]
            words = itertools.takewhile(lambda word: word not in ("|", ">"), words)
            yield [path for word in words for path in sorted(glob.glob(word)) or [word]]  # noqa: PTH207


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    data, rasterio = pytest.importorskip("skimage.data"), pytest.importorskip("rasterio")
    folder = tmp_path_factory.mktemp("samples")
    shutil.copytree(ROOT / "examples", folder / "examples")
    photo, tissue = data.coffee()[::2, ::2], data.immunohistochemistry()
    truth = np.tri(96, dtype=np.uint8) + 1
    mosaic = np.where(truth == 1, data.brick()[:96, :96], data.grass()[:96, :96])
    volume = photograph(balls((24, 96, 96), *scattered((24, 96, 96), 20, (4, 9))))
    pictures = {
        "photo.jpg": photo,
        "photos/a.jpg": data.chelsea()[::2, ::2],
        "photos/b.jpg": data.astronaut()[::2, ::2],
        "mask.png": np.pad(np.full((160, 260), 255, np.uint8), 20),
        **{
            f"micrographs/{name}.png": part[:200]
            for name, part in zip("abc", np.array_split(tissue, 3, 1), strict=True)
        },
        **{f"powder/{name}.png": volume[at] for name, at in (("a", 8), ("b", 14))},
        **{f"dataset/images/{name}.png": mosaic for name in "ab"},
        **{f"{place}/{name}.png": truth for name in "ab" for place in ("dataset/truth", "labels")},
    }
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(pixels).save(folder / name)
    (folder / "slides").mkdir()
    half_micrometre = {"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}
    for name in ("slide.svs", "slide.tif", "new.tif", "slides/a.tif", "slides/b.tif"):
        tifffile.imwrite(folder / name, tissue, tile=(256, 256), **half_micrometre)
    voxel = {"resolution": (2, 2), "metadata": {"axes": "ZYX", "unit": "um", "spacing": 0.5}}
    tifffile.imwrite(folder / "volume.tif", volume, imagej=True, **voxel)
    bands = np.moveaxis(np.dstack([photo, tissue[:200, :300]]), 2, 0) * np.uint16(40)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_600_000)}
    with rasterio.open(
        folder / "scene.tif", "w", "GTiff", 300, 200, 6, dtype="uint16", **place
    ) as file:
        file.write(bands)
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=name_of)
def test_examples_run(page, samples, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib").use("agg")
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "work"))
    namespace = {"__name__": "__main__"}
    for kind, code in examples(page):
        if kind == "python":
            exec(compile(code, f"an example in {page.name}", "exec"), namespace)
        else:
            for arguments in commands(code):
                assert run(arguments) == 0, f"mottle {shlex.join(arguments)}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
