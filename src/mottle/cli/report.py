"""The summary of `mottle segment`, in words or as JSON."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mottle.cli.console import say, warn
from mottle.cli.models import describe, describe_choices, describe_fit, say_strokes
from mottle.cli.options import Fitting, Running
from mottle.core.words import counted

if TYPE_CHECKING:
    from mottle.api.model import Model
    from mottle.cli.batch.finding import Inputs
    from mottle.cli.batch.job import Outcome

_SUMMARY_KEYS = ("shape", "n_classes", "window", "n_regions", "novel_share", "classes")
_OBJECT_KEYS = ("n_objects", "sizes")
# An image is called unlike the fit when more of it than this has a novelty over 1.
_MOST_NOVEL_SHARE = 0.2


class Report:
    """Prints each outcome as it comes. `fitting` is given if each image has its own classes."""

    def __init__(self, inputs: "Inputs", fitting: Fitting | None, running: Running) -> None:
        self._inputs = inputs
        self._fitting = fitting
        self._running = running
        self._model: dict[str, Any] | None = None
        self._outcomes: dict[int, Outcome] = {}
        if inputs.outputs:
            self._say(f"Passing over {counted(len(inputs.outputs), 'earlier output')} of Mottle.")

    @property
    def failed(self) -> list[int]:
        """The indices of the inputs that failed."""
        return [index for index, outcome in self._outcomes.items() if outcome.error]

    def add_model(self, model: "Model", path: Path, fitting: Fitting | None) -> None:
        """Note the model that all images share, and how it was fitted if that was just now."""
        self._model = describe(model, path)
        self._say(f"Model {path}: {describe_fit(model, fitting)}")
        if fitting and not (self._running.json or self._running.quiet):
            say_strokes(model)

    def add(self, index: int, outcome: "Outcome") -> None:
        """Note what became of one input."""
        self._outcomes[index] = outcome
        if outcome.error:
            warn(outcome.error)
            return
        summary = outcome.summary
        facts = [describe_choices(summary["n_classes"], summary["window"], self._fitting)]
        if self._model and "strokes" in self._model:  # Such a model has no window.
            facts = [counted(summary["n_classes"], "class")]
        if summary["n_regions"]:
            facts.append(counted(summary["n_regions"], "region"))
        if has_objects := _has_objects(outcome):
            facts.append(counted(summary["n_objects"], "object"))
        self._say(f"{outcome.image}: {', '.join(facts)}")
        if has_objects and "sizes" in outcome.outputs and (sizes := summary["sizes"])["count"]:
            told = ", ".join(f"D{share} {sizes[f'd{share}']:.4g}" for share in (10, 50, 90))
            self._say(f"  diameters by number: {told} ({sizes['unit']})")
        if _is_unlike_fit(outcome):
            share = summary["novel_share"]
            self._say(f"  {share:.0%} of it is unlike the fit, so its classes may be wrong")
        kept = [path for path in outcome.outputs.values() if path not in outcome.written]
        for verb, paths in ("wrote", outcome.written), ("kept", kept):
            if paths:
                self._say(f"  {verb} {', '.join(map(str, paths))}")
        for path in outcome.stale:
            warn(f"{path} is out of date: it is from other settings, and was not asked for now")

    def close(self, shares: Path | None, objects: list[Path]) -> None:
        """Sum up the batch, and name its own files."""
        outcomes = [self._outcomes[index] for index in sorted(self._outcomes)]
        counts = Counter(outcome.status for outcome in outcomes)
        unlike = [str(outcome.image) for outcome in outcomes if _is_unlike_fit(outcome)]
        if self._running.json:
            summary = {
                "images": [_as_json(outcome) for outcome in outcomes],
                **{status: counts[status] for status in ("written", "kept", "failed")},
                "passed_over": list(map(str, self._inputs.outputs)),
                "classes_comparable": self._model is not None,
                "unlike_fit": unlike,
                "model": self._model,
                "shares": shares and str(shares),
                **({"objects": list(map(str, objects))} if objects else {}),
            }
            print(json.dumps(summary))
        if len(outcomes) > 1:
            tally = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
            self._say(f"{counted(len(outcomes), 'image')}: {tally}.")
        if unlike:
            images = counted(len(unlike), "image")
            self._say(f"Much of {images} is unlike the fit: --save novelty shows where.")
        if objects:
            self._say(f"The objects of all the images are in {', '.join(map(str, objects))}")
        if shares:
            self._say(f"All images share the model's classes. Their shares are in {shares}")
        elif len(outcomes) > 1 and self._model is None:
            self._say("Each image has its own classes. To compare them, use --together or --model.")

    def _say(self, text: str) -> None:
        if not (self._running.json or self._running.quiet):
            say(text)


def _is_unlike_fit(outcome: "Outcome") -> bool:
    return (outcome.summary.get("novel_share") or 0) > _MOST_NOVEL_SHARE


def _has_objects(outcome: "Outcome") -> bool:
    from mottle.outputs.kinds import KINDS

    return any(KINDS[kind].shows_objects for kind in outcome.outputs)


def _as_json(outcome: "Outcome") -> dict[str, Any]:
    return {
        "input": str(outcome.image),
        "status": outcome.status,
        "error": outcome.error,
        "outputs": {kind: str(path) for kind, path in outcome.outputs.items()},
        "stale": list(map(str, outcome.stale)),
        **{
            key: outcome.summary.get(key)
            for key in _SUMMARY_KEYS + _OBJECT_KEYS * _has_objects(outcome)
        },
    }
