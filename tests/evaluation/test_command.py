import csv
import json
import re
import shutil

import numpy as np
import PIL.Image
import pytest
from scipy.io import savemat

import mottle
from mottle.cli import run
from mottle.core.resize import resize_labels, resize_pixels
from mottle.evaluation.case import count_true_classes
from mottle.evaluation.files import read_maps
from mottle.metrics import score, score_together

TRUTH = np.repeat([[1, 2]], 32, axis=1).repeat(64, axis=0).astype(np.uint8)
# Three quarters of its pixels are right.
SHIFTED = np.where(np.arange(64) < 16, 1, 2).astype(np.uint8) + 0 * TRUTH


def save(path, *maps):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mat":
        cells = np.empty((1, len(maps)), object)
        cells[0] = [{"Segmentation": each} for each in maps]
        savemat(path, {"groundTruth": cells})
    elif path.suffix == ".npy":
        np.save(path, maps[0])
    elif path.suffix == ".seg":
        runs = "".join(f"{label} {y} {x} {x}\n" for (y, x), label in np.ndenumerate(maps[0]))
        path.write_text(f"width 64\nheight 64\ndata\n{runs}")
    else:
        PIL.Image.fromarray(maps[0]).save(path)


@pytest.fixture
def evaluate(capsys):
    def evaluate(*arguments, status=0):
        assert run(["evaluate", *map(str, arguments), "--json"]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if printed.out else printed.err

    return evaluate


@pytest.fixture
def dataset(tmp_path, halves):
    for name in "ab":
        save(tmp_path / f"set/images/{name}.png", halves)
        save(tmp_path / f"set/truth/{name}.png", TRUTH)
    save(tmp_path / "tool/a.png", TRUTH)
    save(tmp_path / "tool/b.tif", SHIFTED)
    return tmp_path / "set"


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_ods_and_ois_equal_the_berkeley_code(data, evaluate):
    folder = data / "metric-check"
    figures = evaluate(folder, "--labels", folder / "segs")["figures"]
    found = [
        figures[row][name]
        for name in ("pri", "voi", "covering")
        for row in ("ods_level", "ods", "ois")
    ]
    expected = [
        *np.loadtxt(folder / "expected/eval_RI_VOI.txt"),
        *np.loadtxt(folder / "expected/eval_cover.txt")[:3],
    ]
    np.testing.assert_allclose(found, expected, rtol=5e-6)


def test_boundaries_of_flat_labels_are_pooled(dataset, tmp_path, evaluate, capsys):
    arguments = dataset, "--labels", tmp_path / "tool"
    assert "boundary_f" not in evaluate(*arguments)["figures"]["result"]
    figures = evaluate(*arguments, "--boundaries", "-o", tmp_path / "out")["figures"]
    assert figures["result"]["boundary_f"] == figures["result"]["boundary_recall"] == 0.5
    assert [float(row["boundary_f"]) for row in rows(tmp_path / "out/scores.csv")] == [1, 0]
    assert run(["evaluate", *map(str, arguments), "--boundaries"]) == 0
    assert re.search(
        r"Boundary F +Classes\nAs segmented .* 0\.5000 +2\.0\n", capsys.readouterr().out
    )


def test_boundaries_of_a_hierarchy_have_a_curve(dataset, tmp_path, evaluate):
    figures = evaluate(dataset, "--score", "regions", "--boundaries", "-o", tmp_path / "out")[
        "figures"
    ]
    assert [figures[row]["boundary_f"] for row in ("result", "ods", "ois")] == [1, 1, 1]
    curve = {float(row["level"]): row for row in rows(tmp_path / "out/levels.csv")}
    assert len(curve) == 99
    assert float(curve[0.5]["boundary_precision"]) == 1
    assert float(rows(tmp_path / "out/scores.csv")[0]["best_boundary_f"]) == 1


def test_boundaries_of_a_file_of_levels_equal_the_berkeley_code(data, evaluate):
    folder = data / "metric-check"
    figures = evaluate(folder, "--labels", folder / "segs", "--boundaries")["figures"]
    found = [figures[row]["boundary_f"] for row in ("ods_level", "ods", "ois")]
    np.testing.assert_allclose(found, [1, 0.70453, 0.708427], atol=0.001)


def test_another_tool_with_table_csv_and_sheet(dataset, tmp_path, capsys):
    arguments = [
        "evaluate",
        str(dataset),
        "--labels",
        str(tmp_path / "tool"),
        "-o",
        str(tmp_path / "out"),
    ]
    assert run(arguments) == 0
    assert "0.8750" in capsys.readouterr().out
    scores = rows(tmp_path / "out/scores.csv")
    assert [(row["image"], row["accuracy"]) for row in scores] == [("a", "1"), ("b", "0.75")]
    assert float(scores[1]["bde"]) == pytest.approx(score(SHIFTED, TRUTH).bde)
    assert mottle.read_image(tmp_path / "out/contact-sheet.png").shape[1] > 6 * 240
    assert run(arguments) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert run([*arguments, "--overwrite"]) == 0


@pytest.mark.parametrize(
    ("image", "truths", "kind"),
    [
        ("images/val/a.jpg", ["groundTruth/val/a.mat"], "regions"),
        ("images/test/a.jpg", ["human/color/1102/a.seg", "human/color/1103/a.seg"], "regions"),
        ("images/a.png", ["truth.png"], "classes"),
        ("Images/a.PNG", ["Masks/a_mask.tif"], "classes"),
        ("images/a_gt.png", ["gt/a_gt.png"], "classes"),
        ("images/a.png", ["labels/a.npy"], "classes"),
        ("a.png", ["a.seg"], "regions"),
        ("a.png", ["a_gt.png"], "classes"),
        ("a.png", ["truth/a.png"], "classes"),
        (None, ["human/1102/a.seg", "human/1103/a.seg"], "regions"),
        (None, ["truth/a_gt.png"], "classes"),
    ],
)
def test_layouts(tmp_path, halves, evaluate, image, truths, kind):
    if image:
        save(tmp_path / "set" / image, halves)
        (tmp_path / "set" / image).with_name("._a.png").write_text("macOS leaves these")
    for truth in truths:
        save(tmp_path / "set" / truth, TRUTH)
    save(tmp_path / "tool" / ("a_gt.png" if image == "images/a_gt.png" else "a.png"), SHIFTED)
    summary = evaluate(tmp_path / "set", "--labels", tmp_path / "tool", "-o", tmp_path / "out")
    assert (summary["scored"], summary["n_scored"]) == (kind, 1)
    assert summary["figures"]["result"]["pri"] == pytest.approx(score(SHIFTED, TRUTH).pri)
    assert rows(tmp_path / "out/scores.csv")[0]["truths"] == str(len(truths))


def test_only_labelled_pixels_are_scored(dataset, tmp_path, evaluate, capsys):
    for name in "ab":
        save(dataset / f"truth/{name}.png", TRUTH * (np.arange(64) >= 24).astype(np.uint8))
    arguments = [dataset, "--labels", tmp_path / "tool", "--ignore", 0]
    summary = evaluate(*arguments, "-o", tmp_path / "out")
    assert (summary["ignore"], summary["n_pixels"]) == (0, 2 * 64 * 40)
    assert [row["accuracy"] for row in rows(tmp_path / "out/scores.csv")] == ["1", "0.8"]
    single = summary["figures"]["single_class"]
    assert (single["accuracy"], single["mean_iou"]) == (0.8, 0.4)
    assert run(["evaluate", *map(str, arguments)]) == 0
    assert re.search(r"5,120 pixels.*A single class +0.8000 +0.4000", capsys.readouterr().out, re.S)
    save(dataset / "truth/b.png", 0 * TRUTH)
    assert evaluate(*arguments, status=1)["problems"] == ["b: its truth has no label but 0"]


def test_one_matching_shows_classes_that_swap(dataset, tmp_path, evaluate):
    save(tmp_path / "tool/b.tif", 3 - SHIFTED)
    arguments = [dataset, "--labels", tmp_path / "tool"]
    assert evaluate(*arguments)["figures"]["result"]["accuracy"] == 0.875
    summary = evaluate(*arguments, "--together", "-o", tmp_path / "out")
    result = summary["figures"]["result"]
    assert summary["one_matching"]
    assert (result["accuracy"], result["mean_iou"]) == pytest.approx((5 / 8, (3 / 6 + 2 / 5) / 2))
    assert [row["accuracy"] for row in rows(tmp_path / "out/scores.csv")] == ["1", "0.25"]


@pytest.mark.parametrize("form", ["colours", "own palettes", "one palette", "mixed"])
def test_a_class_is_the_same_in_files_that_hold_different_ones(dataset, tmp_path, evaluate, form):
    colors = np.array([(0, 0, 0), (60, 16, 152), (155, 155, 155), (200, 9, 0)], np.uint8)
    truths = {"a": TRUTH + np.tri(64, dtype=np.uint8), "b": 2 * TRUTH - 2, "c": 0 * TRUTH + 3}
    for name, truth in truths.items():
        picture = PIL.Image.fromarray(colors[truth])
        if form == "one palette":  # Here 0 is an index, whatever its colour.
            picture = PIL.Image.fromarray(truth)
            picture.putpalette(colors[::-1].tobytes())
        elif form == "own palettes" or (form == "mixed" and name == "a"):
            picture = picture.quantize(4)
        picture.save(dataset / f"truth/{name}.png")
        save(tmp_path / f"other/{name}.png", 255 - colors[truth])
    shutil.copy(dataset / "images/a.png", dataset / "images/c.png")
    summary = evaluate(dataset, "--labels", tmp_path / "other", "--together", "--ignore", 0)
    assert summary["figures"]["result"]["mean_iou"] == 1
    assert summary["n_pixels"] == 64 * (64 + 32 + 64)
    largest = max(sum((truth == n).sum() for truth in truths.values()) for n in (1, 2, 3))
    assert summary["figures"]["single_class"]["accuracy"] == largest / summary["n_pixels"]


def test_together_scores_as_its_model_and_its_saved_classes_do(dataset, tmp_path, halves, evaluate):
    save(dataset / "images/b.png", halves[:, ::-1])
    save(dataset / "truth/b.png", SHIFTED)
    out = tmp_path / "out"
    assert (
        run(["segment", str(dataset / "images"), "-q", "-o", str(out), "-k", "2", "--together"])
        == 0
    )
    figures = evaluate(dataset, "-k", 2, "--together")["figures"]
    assert figures == evaluate(dataset, "--model", out / "model.mottle")["figures"]
    classes = [mottle.read_labels(out / f"{name}.classes.png") for name in "ab"]
    assert figures["result"]["mean_iou"] == score_together(classes, [TRUTH, SHIFTED]).mean_iou
    assert (
        figures["result"]["accuracy"]
        < 0.7
        < evaluate(dataset, "-k", 2)["figures"]["result"]["accuracy"]
    )
    (dataset / "images/b.png").write_text("?")
    summary = evaluate(dataset, "-k", 2, "--together", "--longest", 48, status=1)
    assert (summary["n_pixels"], len(summary["problems"])) == (48 * 48, 1)


def test_truths_in_colour_or_with_a_palette(dataset, tmp_path, evaluate):
    colors = np.array([(0, 0, 0), (60, 16, 152), (60, 152, 16)], np.uint8)
    save(dataset / "truth/a.png", colors[TRUTH])
    PIL.Image.fromarray(colors[TRUTH]).quantize(4).save(dataset / "truth/b.png")
    assert (
        evaluate(dataset, "--labels", tmp_path / "tool")["figures"]["result"]["accuracy"] == 0.875
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda root: (root / "set/truth/b.png").unlink(), "b: it has no truth"),
        (lambda root: (root / "tool/b.tif").unlink(), "b: it has no label file"),
        (lambda root: (root / "set/images/b.png").unlink(), "b.png: no single image"),
        (lambda root: (root / "tool/b.tif").write_text("?"), "b.tif: "),
        (lambda root: (root / "tool/b.tif").rename(root / "tool/b.mat"), "b.mat: "),
        (lambda root: (root / "tool/b.tif").rename(root / "tool/b.jpg"), "b.jpg: JPEG"),
        (lambda root: save(root / "tool/b.png", TRUTH), "more than one label file"),
        (lambda root: save(root / "tool/b.tif", TRUTH[1:]), "b.tif: its shape is (63, 64)"),
        (lambda root: save(root / "set/truth/b.png", TRUTH[1:]), "truth's is (63, 64)"),
        (lambda root: save(root / "set/truth/b.tif", TRUTH[1:]), "b.tif: the truths differ"),
        (
            lambda root: save(root / "tool/b.mat", TRUTH, TRUTH) or (root / "tool/b.tif").unlink(),
            "b: it has 2 levels",
        ),
    ],
)
def test_a_faulty_file_is_named_and_the_rest_scored(dataset, tmp_path, evaluate, damage, cause):
    damage(tmp_path)
    summary = evaluate(dataset, "--labels", tmp_path / "tool", status=1)
    assert cause in summary["problems"][0]
    assert (summary["n_scored"], summary["figures"]["result"]["accuracy"]) == (1, 1)


@pytest.mark.parametrize("name", ["=1+1", "_gt", "[red]顕微鏡 1.5", "caf\udce9"])
def test_names_stay_text(tmp_path, halves, evaluate, name):
    for place, pixels in {"images": halves, "truth": TRUTH, "labels": TRUTH}.items():
        save(tmp_path / place / f"{name}.png", pixels)
    (tmp_path / "masks").mkdir()
    evaluate(tmp_path, "--labels", tmp_path / "labels", "-o", tmp_path / "out")
    expected = {"=1+1": "'=1+1", "caf\udce9": r"caf\udce9"}.get(name, name)
    assert rows(tmp_path / "out/scores.csv")[0]["image"] == expected


def test_splits_are_never_mixed(tmp_path, halves, evaluate):
    for name in ("train/a", "val/a", "val/b", "train/c"):
        save(tmp_path / f"images/{name}.png", halves)
    for name, truth in {"train/a": SHIFTED, "val/a": TRUTH, "train/b": TRUTH}.items():
        save(tmp_path / f"truth/{name}.png", truth)
    save(tmp_path / "tool/val/a.png", TRUTH)
    summary = evaluate(tmp_path, "--labels", tmp_path / "tool", "--split", "val", status=1)
    assert summary["problems"] == ["val/b: it has no truth"]
    assert summary["figures"]["result"]["accuracy"] == 1
    assert "has train, val" in evaluate(tmp_path, "--split", "test", status=1)


def test_labels_may_come_at_either_size(dataset, tmp_path, evaluate):
    save(tmp_path / "tool/b.tif", SHIFTED[::2, ::2])
    figures = evaluate(dataset, "--labels", tmp_path / "tool", "--longest", 32)["figures"]
    assert (figures["result"]["accuracy"], figures["result"]["bde"]) == (0.875, 7.5 / 2)


def test_resizing():
    assert resize_labels(np.zeros((321, 481)), 320).shape == (214, 320)
    assert resize_labels(np.arange(9)[None], 3).tolist() == [[1, 4, 7]]
    stripes = np.tile(np.array([0, 60000], np.uint16), (30, 30))[..., None]
    assert np.abs(resize_pixels(stripes, 20)[:, 2:-2] - 30000.0).max() < 1000


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_mottle_scores_as_its_saved_outputs_do(dataset, tmp_path, evaluate, method):
    options = ["--method", method, "--classes", "2"]
    assert (
        run(["segment", str(dataset / "images"), "-q", "-o", str(tmp_path / "out"), *options]) == 0
    )
    for kind in ("classes", "regions"):
        direct = evaluate(dataset, "--score", kind, *options)["figures"]["result"]
        saved = evaluate(dataset, "--score", kind, "--labels", tmp_path / "out")["figures"]
        assert direct == saved["result"]
        assert direct["pri"] > 0.85


def test_the_class_count_can_follow_the_truth(dataset, evaluate):
    truth = np.where(np.arange(64) < 8, 3, TRUTH).astype(np.uint8)
    truth[0] = 4  # Too small to count.
    save(dataset / "truth/a.png", truth)
    assert evaluate(dataset, "--classes-from-truth")["figures"]["result"]["classes"] == 2.5
    given = count_true_classes(mottle.metrics.Truths([[0] * 97 + [1, 2, 3]], ignore=0))
    assert given == 3


def test_levels_are_those_of_the_hierarchy(data, tmp_path, evaluate):
    for path in ("images/val/101085.jpg", "groundTruth/val/101085.mat"):
        shutil.copy(data / "bsds" / path, tmp_path)
    hierarchy = mottle.segment(tmp_path / "101085.jpg").hierarchy
    truths = mottle.metrics.Truths(read_maps(tmp_path / "101085.mat"))
    figures = evaluate(tmp_path, "-o", tmp_path / "out")["figures"]
    levels = rows(tmp_path / "out/levels.csv")
    expected = [score(hierarchy.cut(level=float(row["level"])), truths).voi for row in levels]
    np.testing.assert_allclose([float(row["voi"]) for row in levels], expected)
    assert figures["ois"]["voi"] == figures["ods"]["voi"] == pytest.approx(min(expected))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere is not a folder"),
        (["tool"], "no true segmentations"),
        (["set", "--labels", "tool", "--classes", "3"], "--labels"),
        (["set", "--classes-from-truth", "--classes", "3"], "not both"),
        (["set", "--classes-from-truth", "--together"], "not both"),
        (["set", "--model", "a.mottle", "--together"], "--model fixes"),
        (["set", "--longest", "0"], "--longest"),
        (["set", "-o", "tool/a.png"], "is a file"),
    ],
)
def test_misuse_gets_one_line(dataset, tmp_path, monkeypatch, evaluate, arguments, cause):
    monkeypatch.chdir(tmp_path)
    message = evaluate(*arguments, status=1)
    assert cause in message
    assert message.count("\n") == 1


@pytest.mark.parametrize("ending", ["_cp_masks.png", "_Simple Segmentation.npy", "-pred.tif"])
def test_labels_as_other_tools_name_them(tmp_path, dataset, evaluate, ending):
    for name, labels in {"a": TRUTH, "b": SHIFTED}.items():
        save(tmp_path / f"other/{name}{ending}", labels[..., None] if "npy" in ending else labels)
    plain = evaluate(dataset, "--labels", tmp_path / "tool")
    (tmp_path / "tool").rename(tmp_path / "plain")
    (tmp_path / "other").rename(tmp_path / "tool")
    assert evaluate(dataset, "--labels", tmp_path / "tool") == plain
