"""Keep labels small while they wait for a later pass."""

import math
from typing import Any

import imagecodecs
import numpy as np


def pack(labels: np.ndarray) -> bytes:
    """Compress labels, in their narrowest dtype."""
    narrow: Any = labels.astype(np.min_scalar_type(labels.max()), order="C")
    return bytes(imagecodecs.zstd_encode(narrow, level=1))


def unpack(packed: bytes, shape: tuple[int, ...]) -> np.ndarray:
    """The labels that `pack` was given. No bytes stand for all 0."""
    if not packed:
        return np.zeros(shape, np.uint8)
    raw = imagecodecs.zstd_decode(packed)
    return np.frombuffer(raw, f"u{len(raw) // math.prod(shape)}").reshape(shape)
