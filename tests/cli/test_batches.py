"""A batch loses nothing, resumes, and never passes off a stale file as current."""

import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest

import mottle
from mottle import read_labels
from mottle.cli.batch import job


def snapshot(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def statuses(summary):
    return [image["status"] for image in summary["images"]]


def assert_each_has_its_own(summary, **options):
    outputs = [image["outputs"]["classes"] for image in summary["images"]]
    assert len({output.casefold() for output in outputs}) == len(outputs)
    for image, output in zip(summary["images"], outputs, strict=True):
        expected = mottle.segment(image["input"], **options).classes
        np.testing.assert_array_equal(read_labels(output), expected)


@pytest.mark.parametrize("shared", ["", "--together"])
def test_bad_files_are_reported_and_the_rest_goes_on(command, pictures, shared):
    pictures("in/b.png", "in/d.jpg", "in/e.png")
    Path("in/a.png").write_text("not a picture")
    PIL.Image.new("RGBA", (8, 8)).save("in/c.png")
    Path("in/d.jpg").write_bytes(Path("in/d.jpg").read_bytes()[:-200])
    Path("in/._b.png").write_text("what macOS leaves")
    Path("in/notes.txt").write_text("no image")
    run = command(f"segment in -o out --json {shared}", 1)
    assert statuses(run.json) == ["failed", "written", "failed", "failed", "written"]
    assert len(run.errors) == 3
    assert "no valid pixel" in run.json["images"][2]["error"]
    assert "truncated" in run.json["images"][3]["error"]
    assert {path.name[0] for path in Path("out").rglob("*.png")} == {"b", "e"}


@pytest.mark.parametrize("count", [4, 13], ids=["threads", "processes"])
def test_the_worker_count_changes_no_file(command, pictures, count):
    pictures(*(f"in/{number}.png" for number in range(count)))
    command("segment in -o one -j 1 --save memberships")
    command("segment in -o three -j 3 --save memberships")
    for path in Path("one").glob("[!.]*"):
        assert path.read_bytes() == Path("three", path.name).read_bytes()


def test_inputs_with_one_stem_keep_their_own_outputs(command, pictures):
    pictures("x/a.png", "x/a.jpg", "x/a_jpg.png", "y/a.png", "y/A.png", "z/x/a.png", "x/b.png")
    summary = command("segment x y z x/b.png -r -k 2 -o out --json").json
    assert len(summary["images"]) == 7
    assert_each_has_its_own(summary, n_classes=2)
    again = command("segment z y -r -k 2 -o out --json").json
    assert statuses(again) == ["kept"] * 3
    assert_each_has_its_own(again, n_classes=2)


@pytest.mark.parametrize("flag", ["", "--overwrite"])
def test_a_later_run_spares_another_inputs_outputs(command, pictures, flag):
    pictures("x/a.png", "y/a.png")
    command("segment x/a.png -o out")
    before = snapshot("out")
    assert_each_has_its_own(command(f"segment y/a.png -o out --json {flag}").json)
    assert before.items() <= snapshot("out").items()


@pytest.mark.parametrize("line", [".", "a.png link.png", "a.png --mask a.classes.png"])
def test_an_output_never_replaces_an_input(command, pictures, line):
    pictures("a.png", "a.classes.png")
    Path("link.png").symlink_to("a.classes.png")
    before = snapshot()
    assert set(statuses(command(f"segment {line} --overwrite --json").json)) == {"written"}
    assert before.items() <= snapshot().items()


def test_a_second_run_segments_no_output_and_touches_nothing(command, pictures):
    pictures("a.png", "b.tif")
    command("segment . --save memberships,stages")
    before = snapshot()
    for inputs in (".", " ".join(map(str, Path().glob("[!.]*")))):
        summary = command(f"segment {inputs} --save memberships,stages --json").json
        assert (statuses(summary), len(summary["passed_over"])) == (["kept", "kept"], 10)
    assert snapshot() == before
    assert statuses(command("segment a.overlay.png -o again --json").json) == ["written"]


def test_a_batch_resumes_with_what_is_missing_even_after_a_move(command, pictures):
    pictures("old/in/a.png", "old/in/b.png")
    first = command("segment old/in -o old/out --json").json
    shutil.copytree("old", "new")
    Path("new/in").rename("new/images")
    Path("new/out/b.classes.png").unlink()
    before = snapshot("new/out")
    second = command("segment new/images -o new/out --json").json
    assert statuses(second) == ["kept", "written"]
    changed = {path.name for path, file in snapshot("new/out").items() if before.get(path) != file}
    assert changed == {"b.classes.png", "b.json"}
    for key in ("n_regions", "classes"):
        assert [each[key] for each in second["images"]] == [each[key] for each in first["images"]]


def replace_keeping_time(name):
    stat = Path(name).stat()
    PIL.Image.open(name).rotate(90).save(name)
    os.utime(name, ns=(stat.st_atime_ns, stat.st_mtime_ns))


CHANGES = {
    "setting": ("--classes 3", None, "other settings"),
    "method": ("--method paper", None, "other settings"),
    "crop": ("--crop 1,1,,", None, "other settings"),
    "detail": ("--min-size 5", None, "other settings"),
    "simplify": ("--simplify 1", None, "other settings"),
    "input": ("", lambda: replace_keeping_time("a.bmp"), "another version of its input"),
    "mask": ("", lambda: replace_keeping_time("mask.bmp"), "another version of its input"),
    "output": ("", lambda: Path("out/a.classes.png").write_text("edited"), "was changed"),
    "no record": ("", lambda: shutil.rmtree("out/.mottle"), "no record"),
    "broken record": ("", lambda: Path("out/.mottle/a.json").write_text("[1"), "no record"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_stale_output_is_neither_kept_as_current_nor_replaced(command, pictures, change):
    pictures("a.bmp")
    PIL.Image.fromarray(np.tri(64, dtype=bool)).save("mask.bmp")
    line = "segment a.bmp -o out --mask mask.bmp --save polygons --json"
    command(line)
    options, edit, message = CHANGES[change]
    if edit:
        edit()
    before = snapshot()
    assert message in command(f"{line} {options}", 1).errors[0]
    assert snapshot() == before
    assert statuses(command(f"{line} {options} --overwrite").json) == ["written"]
    assert statuses(command(f"{line} {options}").json) == ["kept"]


def test_a_leftover_from_other_settings_is_named(command, pictures):
    pictures("a.png")
    command("segment a.png -k 2 --save memberships")
    run = command("segment a.png -k 3 --overwrite --json")
    assert run.json["images"][0]["stale"] == ["a.memberships.tif"]
    assert "a.memberships.tif is out of date" in run.errors[0]


def test_a_failure_midway_leaves_the_earlier_outputs(command, pictures, monkeypatch):
    pictures("a.png")
    command("segment a.png -k 2")
    before = snapshot()
    monkeypatch.setattr("mottle.outputs.kinds.write_csv", lambda *_: np.empty(2**60, np.uint8))
    assert "memory" in command("segment a.png -k 3 --save table --overwrite", 1).errors[0]
    assert snapshot() == before


def test_together_fits_saves_and_tabulates_one_model(command, pictures):
    pictures("in/a.png", "in/b.png")
    PIL.Image.open("in/a.png").crop((0, 0, 24, 64)).save("in/red.png")
    PIL.Image.open("in/a.png").convert("L").save("in/z.png")
    run = command("segment in -o out -k 2 --together --json", 1)
    assert "z.png has 1 band" in run.errors[0]
    assert run.json["classes_comparable"]
    red = read_labels("out/a.classes.png")[32, 8]
    shares = pd.read_csv("out/shares.csv").pivot(index="image", columns="class", values="share")
    assert shares[red].tolist() == pytest.approx([0.5, 0.5, 1], abs=0.05)
    expected = mottle.load("out/model.mottle").segment("in/b.png").classes
    np.testing.assert_array_equal(read_labels("out/b.classes.png"), expected)


def test_new_images_join_a_shared_batch_only_through_its_model(command, pictures):
    pictures("in/a.png", "in/b.png")
    command("segment in -o out -k 2 --together")
    assert statuses(command("segment in -o out -k 2 --together --json").json) == ["kept"] * 2
    pictures("in/c.png")
    before = snapshot()
    assert "--model" in command("segment in -o out -k 2 --together", 1).errors[0]
    assert snapshot() == before
    command("segment in/c.png -o out --model out/model.mottle")
    assert pd.read_csv("out/shares.csv")["stem"].tolist() == list("aabbcc")
    warnings = command("segment in -o out -k 3 --overwrite").errors
    assert "shares.csv is out of date" in warnings[0]


def test_a_users_own_shares_file_is_kept(command, pictures):
    pictures("a.png")
    Path("shares.csv").write_text("mine")
    assert "shares.csv exists" in command("segment a.png --together", 1).errors[0]
    assert Path("shares.csv").read_text() == "mine"


def test_odd_names_stay_text(command, pictures):
    stems = ["=1+1", "a b", "[red]x", "<i>", "срез 组织", "-x", "bell\x1b[2J\nline", "long" * 62]
    pictures(*(f"{stem}.png" for stem in stems), os.fsdecode(b"latin\xe9.png"))
    printed = command("segment . -o out --together").out
    assert all(f"out/{stem}.classes.png" in printed for stem in stems[:6])
    assert "\x1b" not in printed
    images = set(pd.read_csv("out/shares.csv")["image"])
    assert {"'=1+1.png", "'-x.png", "срез 组织.png", f"{stems[6]}.png"} < images
    assert statuses(command("segment . -o out --together --json").json) == ["kept"] * 9


def test_a_run_spares_what_another_wrote_meanwhile(command, pictures, monkeypatch):
    pictures("x/a.png", "y/a.png")
    segment_file = job.segment_file

    def overtaken(*arguments):
        monkeypatch.setattr(job, "segment_file", segment_file)
        command("segment y/a.png -o out")
        return segment_file(*arguments)

    monkeypatch.setattr(job, "segment_file", overtaken)
    assert "another run" in command("segment x/a.png -o out", 1).errors[0]
    summary = command("segment x y -o out --json").json
    assert statuses(summary) == ["written", "kept"]
    assert_each_has_its_own(summary)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a batch runs on threads")
def test_an_image_whose_process_is_killed_fails_alone(command, pictures, monkeypatch):
    pictures(*(f"in/{number:02}.png" for number in range(13)))
    segment_file, parent = job.segment_file, os.getpid()

    def deadly(path, *arguments):
        if path.name == "05.png" and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return segment_file(path, *arguments)

    monkeypatch.setattr(job, "segment_file", deadly)
    run = command("segment in -o out -j 2 --json", 1)
    assert run.errors == ["mottle: in/05.png: its process was killed, perhaps for want of memory"]
    assert len(list(Path("out").glob("*.png"))) == 12 * 3


def test_outputs_follow_a_world_file(command, pictures):
    pictures("a.png")
    Path("a.pgw").write_text("1 0 0 -1 0.5 -0.5")
    command("segment a.png")
    assert mottle.read_image("a.classes.tif").georeference.transform == (1, 0, 0, 0, -1, 0)
    Path("a.pgw").write_text("1 0 0 -1 7.5 -0.5")
    assert "--overwrite" in command("segment a.png", status=1).errors[0]


def test_two_identical_runs_both_succeed(command, pictures, monkeypatch):
    pictures("a.png")
    segment_file, line = job.segment_file, "segment a.png -o out --together --save table"

    def overtaken(*arguments):
        monkeypatch.setattr(job, "segment_file", segment_file)
        staged = segment_file(*arguments)
        command(line)
        return staged

    monkeypatch.setattr(job, "segment_file", overtaken)
    command(line)
    assert statuses(command(f"{line} --json").json) == ["kept"]


def test_files_that_another_run_publishes_during_the_checks_are_no_error(
    command, pictures, monkeypatch
):
    pictures("a.png")
    identify = job.identify

    def overtaken(path):
        monkeypatch.setattr(job, "identify", identify)
        command("segment a.png -o out")
        return identify(path)

    monkeypatch.setattr(job, "identify", overtaken)
    command("segment a.png -o out")


def test_a_program_can_ask_for_progress_as_lines(command, pictures, monkeypatch):
    pictures("in/a.png", "in/b.png")
    monkeypatch.setenv("MOTTLE_PROGRESS", "1")
    assert command("segment in -o out").errors == [f"Segmenting {done}/2" for done in range(3)]
