"""Under a shared model, the command tells how much of each image is unlike the fit."""

import numpy as np
import PIL.Image
import pytest
import tifffile

import mottle
from mottle.api.result import Result

GREEN = (30, 220, 30)


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_an_unlike_image_is_named_and_again_on_resuming(command, pictures, halves, method):
    pictures("a.png")
    halves[:32] = GREEN
    PIL.Image.fromarray(halves).save("b.png")
    command(f"fit a.png -k 2 --method {method} -o m.mottle")
    share = np.mean(mottle.load("m.mottle").segment("b.png").novelty > 1)
    line = "segment a.png b.png --model m.mottle -o out"
    for status in ("written", "kept"):
        summary = command(f"{line} --json").json
        usual, unlike = summary["images"]
        assert (unlike["status"], unlike["novel_share"]) == (status, share)
        assert usual["novel_share"] < 0.1
        assert summary["unlike_fit"] == ["b.png"]
    printed = command(line).out
    assert printed.count("% of it is unlike the fit") == 1
    assert f"{share:.0%} of it is unlike the fit" in printed
    assert "Much of 1 image is unlike the fit" in printed


@pytest.mark.parametrize("in_tiles", [False, True])
def test_the_share_is_of_the_valid_pixels(command, pictures, halves, monkeypatch, in_tiles):
    pytest.importorskip("dask.array")
    pictures("a.png")
    command("fit a.png -k 2 -o m.mottle")
    wide = np.tile(halves, (1, 70, 1))
    wide[:, 1500:3000] = GREEN
    mask = np.broadcast_to(np.arange(wide.shape[1]) < 2500, wide.shape[:2])
    tifffile.imwrite("wide.tif", wide, tile=(64, 64))
    PIL.Image.fromarray(mask).save("mask.png")
    novelty = mottle.load("m.mottle").segment(wide, mask=mask).novelty
    if in_tiles:
        monkeypatch.setattr("mottle.api.opening.LARGE_PIXELS", 1000)
        monkeypatch.delattr(Result, "write")
    line = "segment wide.tif --mask mask.png --model m.mottle --only --save classes --json"
    assert command(line).json["images"][0]["novel_share"] == np.mean(novelty[mask] > 1) > 0.3


def test_only_a_shared_model_computes_novelty(command, pictures, monkeypatch):
    pictures("a.png")
    assert command("segment a.png --together --json").json["images"][0]["novel_share"] < 0.1
    monkeypatch.delattr(Result, "novelty")
    summary = command("segment a.png -o alone --json").json
    assert (summary["images"][0]["novel_share"], summary["unlike_fit"]) == (None, [])
