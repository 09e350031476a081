import tracemalloc

import numpy as np
import pytest

from mottle import MottleError
from mottle.evaluation.seg import read_seg

HEADER = "format ascii cr\nimage 7\nwidth 4\nheight 2\nsegments 3\n"
RUNS = "0 0 0 2\n1 0 3 3\n2 1 0 0\n1 1 1 3\n"
TEXT = f"{HEADER}data\n{RUNS}"
LABELS = [[0, 0, 0, 1], [2, 1, 1, 1]]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "a.seg"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_seg(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\t"),
        TEXT.replace("\n", "  # a remark\n\n"),
        TEXT.upper(),
        TEXT.rstrip(),
        "\ufeffheight 2\nwidth 4\ndata\n" + "".join(reversed(RUNS.splitlines(True))),
        b"user Andr\xe9\n" + TEXT.encode(),
    ],
)
def test_however_it_was_saved(read, content):
    assert read(content).tolist() == LABELS


def test_a_real_file(data):
    path = data / "formats/seg/001.seg"
    expected = np.full((320, 480), -1)
    for segment, row, first, last in np.loadtxt(path, int, skiprows=9):
        expected[row, first : last + 1] = segment
    np.testing.assert_array_equal(read_seg(path), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER, 'no line "data"'),
        (TEXT.encode("utf-16"), "UTF-8"),
        (TEXT.replace("width 4\n", ""), "width"),
        (TEXT.replace("ascii", "binary"), "binary cr"),
        (TEXT.replace("height 2", "height 999999999"), "limit"),
        (TEXT.replace("1 1 1 3\n", ""), "row 1, column 1 has no segment"),
        (TEXT + "2 0 1 1\n", "row 0, column 1 is given twice"),
        (TEXT.replace("1 1 1 3", "1 1 1 4"), "line 10: .* inside a 4×2 image"),
        (TEXT.replace("1 1 1 3", "1 1 -1 3"), "line 10 is not four whole numbers"),
        (TEXT.replace("1 1 1 3", "1 1 1"), "line 10 is not four whole numbers"),
    ],
)
def test_faults_are_named(read, content, cause):
    with pytest.raises(MottleError, match=rf"a\.seg: .*{cause}"):
        read(content)


def test_damage_gives_one_clear_line_or_a_whole_map_and_takes_little_memory(read):
    rng = np.random.default_rng(0)
    pieces = [b"", b"\n", b" ", b"-", b"#", b"9" * 7, b"9" * 5000, b"data\n", b"\0", "²٣".encode()]
    errors = []
    tracemalloc.start()
    try:
        for _ in range(2000):
            damaged = bytearray(TEXT.encode())
            for _ in range(rng.integers(1, 4)):
                at = rng.integers(len(damaged) + 1)
                piece = pieces[rng.integers(len(pieces))] if rng.random() < 0.7 else rng.bytes(1)
                damaged[at : at + rng.choice([0, 1, 1, 8, 99])] = piece
            try:
                assert read(bytes(damaged)).shape == (2, 4)
            except MottleError as error:
                errors.append((str(error), type(error.__cause__)))
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
    assert 1000 < len(errors) < 2000
    # Any other cause would be a crash inside the reader, with a general message laid over it.
    assert {cause for _, cause in errors} == {MottleError}
    assert all("\n" not in message and len(message) < 400 for message, _ in errors)
