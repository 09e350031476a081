"""The reference covers every public name, each parameter is described, and every doctest runs."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import mottle
from mottle import estimators, metrics

PAGES = (Path(__file__).parents[2] / "docs/reference").glob("*.md")
ENTRY = re.compile(r"^::: (\S+)\n(?: +options:\n +members: \[([^]]*)\])?", re.MULTILINE)
MEMBERS = {
    name: re.findall(r"\w+", members)
    for page in sorted(PAGES)
    for name, members in ENTRY.findall(page.read_text(encoding="utf-8"))
}
# Classes that users get back from a function, and need not import.
RETURNED = [
    "mottle.api.stacks.result.StackResult",
    "mottle.api.stacks.stack.Stack",
    "mottle.api.tiled_result.TiledResult",
    "mottle.tiled.scene.Scene",
]
# Classes that users construct, whose constructors' parameters must be described.
CONSTRUCTED = "FuzzyCMeans Image LandmarkMDS Paper PixelSize Refined Trainer Truths"
# Members that other modules of Mottle call, and users do not.
INTERNAL = {
    "Adjacency": "of",
    "Georeference": "of_points to_pixels window",
    "Hierarchy": "number_leaves splits",
    "Image": "corner crops moved spread to_stage to_whole",
    "Model": "apply check_image class_maps depth planes",
    "Paper": "bins fit",
    "Refined": "fit",
    "Result": "part_class write",
    "Scene": "blank corner crops gather probes read read_runs sample",
    "Stack": "blank by_slice corner detached layout name_of read spread",
    "StackResult": "depth segment_slice write",
    "TiledResult": "adjacency class_reach class_task depth hierarchy object_array plan "
    "overview_step region_layer select write",
    "Truths": "checked contours displacement labelled overlap",
}
CLASSES = [name for name in MEMBERS if name.rpartition(".")[2][0].isupper()]
PACKAGE = Path(mottle.__file__).parent
WITH_DOCTESTS = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def own_members(cls):
    """The names of the public methods and properties that Mottle defines for a class."""
    return {
        name
        for base in cls.__mro__
        if base.__module__.startswith("mottle")
        for name, member in vars(base).items()
        if not name.startswith("_")
        and hasattr(member, "__get__")
        and not re.fullmatch("set_.*_request", name)  # scikit-learn adds these.
    }


def described(target):
    """The names that head an entry in the docstring's Parameters or Attributes."""
    sections = re.findall(
        r"^(?:Parameters|Attributes)\n-+\n((?:.+\n?)+)", inspect.getdoc(target), re.MULTILINE
    )
    heads = re.findall(r"^\S[^:\n]*", "\n".join(sections), re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(heads)))


def test_every_public_name_has_an_entry():
    public = {f"mottle.{name}" for name in mottle.__all__} - {"mottle.metrics"}
    public |= {f"mottle.metrics.{name}" for name in metrics.__all__}
    public |= {
        f"mottle.estimators.{name}"
        for name, value in inspect.getmembers(estimators, inspect.isclass)
        if value.__module__ == estimators.__name__ and not name.startswith("_")
    }
    assert public.union(RETURNED) - set(MEMBERS) == set()


@pytest.mark.parametrize("name", CLASSES)
def test_every_public_member_is_listed(name):
    cls = pkgutil.resolve_name(name)
    assert own_members(cls) - set(INTERNAL.get(cls.__name__, "").split()) == set(MEMBERS[name])


@pytest.mark.parametrize("name", MEMBERS)
def test_every_parameter_is_described(name):
    target = pkgutil.resolve_name(name)
    members = [inspect.getattr_static(target, member) for member in MEMBERS[name]]
    assert all(inspect.getdoc(each) for each in (target, *members))
    called = list(filter(inspect.isfunction, (target, *members)))
    if target.__name__ in CONSTRUCTED.split():
        called.append(target)
    for each in called:
        assert set(inspect.signature(each).parameters) - {"self"} - described(each) == set(), each


@pytest.mark.parametrize("name", WITH_DOCTESTS)
def test_doctests(name):
    failed, attempted = doctest.testmod(importlib.import_module(name), verbose=False)
    assert attempted > 0
    assert failed == 0
