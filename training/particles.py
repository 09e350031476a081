"""Generated micrographs of particles and nuclei, apart, touching or piled, with their truth."""

import string
from dataclasses import dataclass

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
from scipy import ndimage

from training.synthetic import smooth_noise

_SHAPES = {
    "disc": 0.15, "oval": 0.26, "polygon": 0.12, "rod": 0.12, "lump": 0.07, "lobed": 0.12,
    "branched": 0.05, "box": 0.06, "fibre": 0.05,
}  # fmt: skip
# Where these touch with no seam, not even a person could part them. So they are drawn apart.
_CONCAVE = "lobed", "branched", "fibre"
_TRIES = 24


@dataclass(frozen=True)
class _Look:
    """How the particles of one picture are shaded. The background is 0, and a particle about 1."""

    spread: float
    dome: float
    rim: float
    rim_width: float
    tilt: complex
    grain: float
    grain_size: float
    spots: float

    @classmethod
    def draw(cls, radius: float, rng: np.random.Generator) -> "_Look":
        def often(chance: float, low: float, high: float) -> float:
            return rng.uniform(low, high) * (rng.random() < chance)

        return cls(
            spread=often(0.8, 0.02, 0.4),
            dome=often(0.55, 0.1, 0.8),
            rim=often(0.55, -0.6, 0.9),
            rim_width=rng.uniform(0.8, 1.5 + radius / 7),
            tilt=often(0.35, 0.1, 0.5) * np.exp(2j * np.pi * rng.random()),
            grain=often(0.65, 0.02, 0.25),
            grain_size=rng.uniform(0.7, 1 + radius / 5),
            spots=often(0.3, -0.7, 1.2),
        )

    def shade(self, depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One particle, from each pixel's distance to its outline."""
        side, inward = len(depth), depth / depth.max()
        shade = 1 - self.dome * (1 - np.sqrt(inward * (2 - inward)))
        shade += self.rim * rng.uniform(0.6, 1.3) * np.exp(-((depth / self.rim_width) ** 2) / 2)
        tilt = self.tilt + abs(self.tilt) * complex(*rng.normal(0, 0.4, 2))
        shade += (_plane(side) * tilt).real * 3 / side
        shade += self.grain * smooth_noise(side, round(side / 2 / self.grain_size) + 2, rng)
        if self.spots:
            knots = round(side / max(1.5, depth.max() / 4)) + 2
            shade += self.spots * (smooth_noise(side, knots, rng) - 1.2).clip(0, 1)
        return shade * np.exp(rng.normal(0, self.spread))


def make_particles(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A grey picture, and its particles numbered from 1."""
    radius = np.exp(rng.uniform(np.log(3.5), np.log(45)))
    side = int(np.clip(radius * 11, 128, 400))
    kinds = rng.choice(list(_SHAPES), rng.choice([1, 1, 2]), p=list(_SHAPES.values()))
    variety, stretch = rng.choice([0.05, 0.15, 0.25, 0.45]), rng.random()
    cover, clumping = rng.choice([0.08, 0.2, 0.35, 0.5, 0.8, 1.3]), rng.uniform(0.1, 1)
    overlap, look = rng.choice([0.02, 0.06, 0.12, 0.2, 0.4]), _Look.draw(radius, rng)
    contact = rng.choice(["pressed", "piled", "translucent"], p=[0.5, 0.35, 0.15])

    margin = side // 2
    labels = np.zeros((side + 2 * margin,) * 2, np.int32)
    shades, inward = np.zeros((2, *labels.shape), np.float32)
    sizes = radius * np.exp(rng.normal(0, variety, round(cover * (side / radius) ** 2 / 3) + 1))
    if rng.random() < 0.25:  # A second population, of small ones.
        sizes = np.append(sizes, rng.uniform(2, max(3, radius / 4), rng.integers(5, 80)))
    centres: list[np.ndarray] = []
    for number, size in enumerate(sizes.clip(1.8, side / 5), 1):
        kind = rng.choice(kinds) if size > 5 or kinds[0] == "box" else rng.choice(["disc", "oval"])
        body = _body(kind, size, stretch, side - 2, rng)
        touches = kind not in _CONCAVE and rng.random() < clumping
        corner = _place(body, labels, centres, overlap * touches, radius + size, margin, rng)
        if corner is None:
            continue
        centres += [corner + len(body) // 2] * (kind not in _CONCAVE)
        at = np.s_[corner[0] : corner[0] + len(body), corner[1] : corner[1] + len(body)]
        depth = ndimage.distance_transform_edt(body)
        own = body if contact == "piled" else depth / depth.max() > inward[at]
        if contact == "pressed":  # Both flatten, so the rim follows the line of contact.
            depth = np.where(own, depth - inward[at] * depth.max(), 0)
        if own.any():
            shade = look.shade(depth, rng)
            if contact == "translucent":
                shade = np.maximum(shade, shades[at]) + np.minimum(shade, shades[at]) / 3
                shades[at][body] = shade[body]
            shades[at][own], labels[at][own] = shade[own], number
            inward[at] = np.maximum(inward[at], depth / depth.max())
    frame = np.s_[margin:-margin, margin:-margin]
    truth = labels[frame].copy()
    return _photograph(shades[frame], truth, radius, rng), truth


def _plane(side: int) -> np.ndarray:
    """Each pixel of a square, as a complex number from its centre."""
    along = np.arange(side) - side // 2
    return along + 1j * along[:, None]


def _body(
    kind: str, size: float, stretch: float, most: int, rng: np.random.Generator
) -> np.ndarray:
    """One particle in a square, with about the area of a disc of radius `size`."""
    if kind == "box":  # Upright, as a scale bar or a letter's stem is.
        sides = (size * 1.8 * rng.uniform(1, 2.6) ** rng.permutation([-1, 1])).clip(3, most - 2)
        gaps = np.abs(_plane(int(sides.max()) + 3).view(float).reshape(-1, 2))
        return (gaps < sides / 2).all(axis=1).reshape(int(sides.max()) + 3, -1)
    if kind == "fibre":
        place = _plane(int(min(most, size * rng.uniform(6, 16)))) * np.exp(
            2j * np.pi * rng.random()
        )
        bend = rng.normal(0, 0.5) * place.real**2 / len(place)
        is_near = abs(place.imag - bend) < rng.uniform(0.8, 1.3 + size / 12)
        return is_near & (abs(place) < len(place) / 2 - 2)
    aspect = 1 + stretch * rng.uniform(0.2, 1) * {"disc": 0.1, "rod": 9, "oval": 1.6}.get(kind, 0.8)
    aspect += kind == "rod"
    side = min(int(size * np.sqrt(aspect) * (5 if kind in _CONCAVE else 3.2)) + 4, most)
    place = (_plane(side) + complex(*rng.random(2))) * np.exp(2j * np.pi * rng.random()) / size
    if kind == "rod":
        width = max(aspect**-0.5, 2 / size)
        along, across = abs(place.real), abs(place.imag - rng.normal(0, 0.07) * place.real**2)
        power = rng.choice([2, 2, 6])
        body = (along - aspect**0.5 + width).clip(0) ** power + across**power < width**power
    elif kind == "branched":
        width, count = rng.uniform(0.25, 0.5), rng.integers(2, 5)
        turns = (np.arange(count) + rng.uniform(-0.2, 0.2, count)) / max(count, 3)
        arms = place[..., None] * np.exp(2j * np.pi * turns)
        body = (abs(arms - arms.real.clip(0, rng.uniform(1, 1.8, count))) < width).any(axis=2)
    else:
        place = place.real / aspect**0.5 + 1j * place.imag * aspect**0.5
        body = abs(place) < _outline(kind, np.angle(place), rng)
    body[side // 2, side // 2] = True
    return np.pad(body[1:-1, 1:-1], 1)


def _outline(kind: str, angle: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The distance from the centre to the outline, in each direction."""
    if kind == "polygon":
        count = rng.choice([3, 4, 4, 5, 6, 6, 8])
        normals = 2 * np.pi * (np.arange(count) + rng.normal(0, 0.06, count)) / count
        power = rng.choice([6, 14, 60])
        return 0.92 * (np.cos(angle[..., None] - normals).clip(0) ** power).sum(2) ** (-1 / power)
    waves = np.arange(2, 10)
    strengths = rng.normal(0, {"disc": 0.02, "oval": 0.07}.get(kind, 0.2), len(waves)) / waves
    if kind == "lobed":
        strengths[rng.integers(1, 6)] += rng.uniform(0.12, 0.45)
    phases = rng.uniform(0, 2 * np.pi, len(waves))
    return 1 + (strengths * np.cos(angle[..., None] * waves + phases)).sum(axis=2)


def _place(
    body: np.ndarray,
    labels: np.ndarray,
    centres: list[np.ndarray],
    overlap: float,
    reach: float,
    margin: int,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """A corner at which the body overlaps others by about this share, or else lies clear."""
    middles = rng.uniform(margin, len(labels) - margin, (_TRIES, 2))
    if overlap and centres:
        beside = np.array(centres)[rng.integers(len(centres), size=_TRIES)]
        steps = reach * rng.uniform(0.4, 1.2, _TRIES) * np.exp(2j * np.pi * rng.random(_TRIES))
        middles[2:] = (beside + np.c_[steps.real, steps.imag])[2:]
    corners = middles.clip(margin, len(labels) - margin).astype(int) - len(body) // 2
    points = np.argwhere(body if overlap else ndimage.binary_dilation(body, iterations=2))
    points = points[:: len(points) // 400 | 1] + corners[:, None]
    shares = (labels[points[..., 0], points[..., 1]] > 0).mean(axis=1)
    best = np.abs(shares - overlap * rng.uniform(0.2, 1)).argmin()
    return corners[best] if shares[best] <= overlap * 1.3 else None


def _photograph(
    shades: np.ndarray, labels: np.ndarray, radius: float, rng: np.random.Generator
) -> np.ndarray:
    """Add seams, a glow or a fringe, a mottled and uneven ground, blur, noise and text."""
    side = len(shades)
    if rng.random() < 0.4:
        seams = ndimage.gaussian_filter(1.0 * (ndimage.morphological_gradient(labels, 2) > 0), 1)
        shades = shades * (1 - rng.uniform(0.1, 0.7) * seams)
    glow = ndimage.gaussian_filter(shades, radius * rng.uniform(0.1, 0.8))
    shades = shades + glow * rng.choice([0, 0, 1, 1, -0.5]) * rng.uniform(0.1, 0.8)
    if rng.random() < 0.25 and labels.any():  # A fringe, or the raised edge of an etched matrix.
        gaps = ndimage.distance_transform_edt(labels == 0) / rng.uniform(1.5, 2 + radius / 4)
        shades += (labels == 0) * np.exp(-(gaps**2)) * rng.uniform(-1.2, 0.3)
    mottle = smooth_noise(side, round(side / np.exp(rng.uniform(0.7, 3.5))) + 2, rng)
    shades += mottle * (labels == 0) * rng.choice([0, 0.03, 0.08, 0.16])
    shades *= np.exp(smooth_noise(side, 3, rng) * rng.choice([0, 0.05, 0.2]))
    shades = ndimage.gaussian_filter(shades, rng.uniform(0.3, 0.9 + radius / 14))
    noise = ndimage.gaussian_filter(rng.standard_normal(shades.shape), rng.choice([0, 0.6, 1.2]))
    shades += noise / noise.std() * rng.choice([0, 0.02, 0.04, 0.08, 0.14, 0.22])
    if rng.random() < 0.08:  # As a threshold would give it.
        shades = 1.0 * (labels > 0)
    low, high = np.percentile(shades, [0.1, 99.7])
    shades = ((shades - low) / (high - low + 1e-3)).clip(0, 1)
    shades = 1 - shades if rng.random() < 0.4 else shades
    if rng.random() < 0.3:
        shades = _annotate(shades, labels, rng)
    return (rng.uniform(0, 50) + shades * rng.uniform(110, 205)).astype(np.uint8)


def _annotate(shades: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Write captions and a scale bar, perhaps on a banner, and clear the `labels` under it."""
    side, ink = len(shades), rng.choice([-0.2, 1.2])
    text, banner = (PIL.Image.new("L", (side, side)) for _ in range(2))
    pen = PIL.ImageDraw.Draw(text)
    for _ in range(rng.integers(1, 4)):
        size, place = np.exp(rng.uniform(2, 3.7)), rng.uniform(0, side * 0.8, 2).tolist()
        letters = rng.choice([*string.ascii_letters, *string.digits * 3, *"(). " * 4], 24)
        words = "".join(letters[: rng.integers(1, 24)])
        font, bold = PIL.ImageFont.load_default(size), round(size * rng.uniform(0, 0.06))
        pen.text(place, words, 255, font, stroke_width=bold)
        left, top, right, bottom = pen.textbbox(place, words, font, stroke_width=bold)
        if rng.random() < 0.4:
            pen.rectangle((left, bottom + 3, right, bottom + 3 + size * rng.uniform(0, 0.3)), 255)
        if rng.random() < 0.4:
            box = left - size / 2, top - size / 2, right + size / 2, bottom + size / 2
            PIL.ImageDraw.Draw(banner).rectangle(box, 255)
    written, hidden = np.asarray(text) / 255, np.asarray(banner) > 0
    labels[hidden] = 0
    return (np.where(hidden, 1 - ink, shades) * (1 - written) + ink * written).clip(0, 1)
