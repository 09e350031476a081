import csv
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from strokes.drawn import phases, right, strokes_on

import mottle

TRUTHS = {name: phases([50, 120, 190], seed) for seed, name in enumerate("abc")}
COLORS = np.array([(0, 0, 0), (0, 0, 255), (0, 200, 0), (255, 0, 0)], np.uint8)


@pytest.fixture(autouse=True)
def batch(command):
    for folder in ("images", "strokes"):
        Path(folder).mkdir()
    for name, (image, _) in TRUTHS.items():
        PIL.Image.fromarray(image).save(f"images/{name}.png")
    PIL.Image.fromarray(COLORS[strokes_on(TRUTHS["b"][1])]).save("strokes/b.png")


@pytest.mark.parametrize(
    "inputs",
    ["images --strokes strokes", "images --strokes strokes/b.png", ". -r --strokes strokes"],
)
def test_strokes_on_one_image_give_the_shares_of_all(command, inputs):
    printed = command(f"segment {inputs} -o out").out
    assert "3 classes, from " in printed
    assert "100% right when left out" in printed
    rows = list(csv.DictReader(Path("out/shares.csv").read_text("utf-8-sig").splitlines()))
    expected = [np.mean(truth == k) for _, truth in TRUTHS.values() for k in (1, 2, 3)]
    np.testing.assert_allclose([float(row["share"]) for row in rows], expected, atol=0.015)
    shown = np.array(PIL.Image.open("out/a.classes.png").convert("RGB"))
    assert right(shown, COLORS[TRUTHS["a"][1]]) > 0.98


def test_strokes_may_lie_beside_their_images(command):
    Path("strokes/b.png").rename("images/b_strokes.png")
    summary = command("fit images --strokes images -o m.mottle --json").json
    assert len(summary["inputs"]) == 3
    assert [row["accuracy"] for row in summary["strokes"]] == [1, 1, 1]
    assert "right when left out" in command("model m.mottle").out
    command("segment images/c.png --model m.mottle -o out")
    assert right(mottle.read_labels("out/c.classes.png"), TRUTHS["c"][1]) > 0.97


@pytest.mark.parametrize(
    ("option", "part"),
    [
        ("--crop 0,0,-20,", np.s_[:-20]),
        ("--crop 11,7,,", np.s_[11:, 7:]),
        ("--downsample 2", np.s_[::2, ::2]),
    ],
)
def test_strokes_on_the_whole_picture_follow_a_crop_or_a_scale(command, option, part):
    command(f"segment images/b.png --strokes strokes -o out {option}")
    assert right(mottle.read_labels("out/b.classes.png"), TRUTHS["b"][1][part]) > 0.93


def test_strokes_are_never_replaced_by_an_output(command):
    before = Path("strokes/b.png").read_bytes()
    command("fit images --strokes strokes -o strokes/b.png --overwrite", 1)
    assert Path("strokes/b.png").read_bytes() == before


def test_an_image_with_strokes_may_not_drop_out_of_the_fit(command):
    Path("images/b.png").write_bytes(b"damaged")
    errors = command("fit images/a.png images/b.png --strokes strokes/b.png -o m.mottle", 1).errors
    assert "images/b.png" in errors[0]
    assert not Path("m.mottle").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--strokes absent", "absent does not exist"),
        ("--stroke-field kind", "--stroke-field needs --strokes"),
        ("--strokes strokes --model m.mottle", "none of --together, --strokes"),
        ("--strokes strokes -k 2", "class 3, past the count of 2"),
    ],
)
def test_bad_options_are_refused(command, options, message):
    assert message in command(f"segment images -o out {options}", 1).errors[0]
