"""DINOv2, frozen: find its weights, and run it on one picture. Only this file uses PyTorch.

The layers are applied here, to fixed bands of tokens, so that `workers` bounds the threads and
never changes the result.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from mottle.compute.threads import run_each
from mottle.core.errors import MottleError, import_extra

NAME = "facebook/dinov2-with-registers-small"
# The deep cost was trained on these very weights.
REVISION = "0d9846e56b43a21fa46d7f3f5070f0506a5795a9"
# The variable that names a folder to load it from. A model file has no say in what is loaded.
FOLDER_VARIABLE = "MOTTLE_DINOV2"
PATCH, WIDTH = 14, 384
LAYERS = (3, 6, 9, 12)
_HEADS, _REGISTERS, _TRAINED_SIDE = 6, 4, 37
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Tokens in a band. Fewer keep more cores busy, and make each product less efficient.
_BAND = 256
_FILE = "model.safetensors"

_lock = threading.Lock()
# PyTorch's thread count as it was found, once for each job that is running.
_found_threads: list[int] = []


def run_backbone(picture: np.ndarray, workers: int = 1) -> np.ndarray:
    """(rows, columns, LAYERS, WIDTH) float32 for sRGB (H, W, 3) in 0..1, of whole patches."""
    model = load_backbone()
    rows, columns = (side // PATCH for side in picture.shape[:2])
    pixels = ((picture - _IMAGENET_MEAN) / _IMAGENET_SPREAD).astype(np.float32)
    with _one_thread():
        tokens, kept = model.embed(pixels), []
        count = -(-len(tokens) // _BAND) if tokens.is_cpu else 1
        bands = tokens.tensor_split(count)
        for layer in range(max(LAYERS)):
            triples = _run_each(partial(model.project, layer), bands, workers)
            jobs = [(band, triple[0]) for band, triple in zip(bands, triples, strict=True)]
            _, keys, values = model.torch.cat(triples, dim=2)
            bands = _run_each(partial(model.update, layer, keys, values), jobs, workers)
            if layer + 1 in LAYERS:
                kept.append(model.torch.cat(bands)[-rows * columns :])
        features = model.nn.layer_norm(model.torch.stack(kept, dim=1), (WIDTH,))
        return features.cpu().numpy().reshape(rows, columns, len(LAYERS), WIDTH)


def load_backbone() -> "_Transformer":
    """The model, from the folder that the environment names, or else from Hugging Face."""
    with _lock:
        return _load(os.environ.get(FOLDER_VARIABLE, ""))


class _Transformer:
    """The steps of a vision transformer, on weights named as in DINOv2's published file."""

    def __init__(self, weights: dict[str, Any]) -> None:
        self.torch = import_extra("torch", "deep")
        self.nn, self._weights = self.torch.nn.functional, weights

    def embed(self, pixels: np.ndarray) -> Any:
        """(tokens, WIDTH): the class token, the registers, then the patches in raster order."""
        first, registers, places = (
            self._weights[f"embeddings.{name}"][0]
            for name in ("cls_token", "register_tokens", "position_embeddings")
        )
        planes = self.torch.from_numpy(pixels).to(first.device).permute(2, 0, 1)
        patches = self.nn.conv2d(
            planes, *self._pair("embeddings.patch_embeddings.projection"), stride=PATCH
        )
        trained = places[1:].reshape(1, _TRAINED_SIDE, _TRAINED_SIDE, WIDTH).permute(0, 3, 1, 2)
        # Not every GPU has this kind of resizing.
        resized = self.nn.interpolate(
            trained.cpu(), patches.shape[1:], None, "bicubic", antialias=True
        )
        patches = (patches + resized[0].to(first.device)).flatten(1).T
        return self.torch.cat([first + places[0], registers, patches])

    def project(self, layer: int, band: Any) -> Any:
        """(3, heads, tokens, WIDTH / heads): a band's queries, keys and values."""
        name = f"encoder.layer.{layer}"
        normed = self._normalize(f"{name}.norm1", band)
        kinds = (f"{name}.attention.attention.{kind}" for kind in ("query", "key", "value"))
        triple = self.torch.stack([self._weigh(kind, normed) for kind in kinds])
        return triple.unflatten(2, (_HEADS, -1)).transpose(1, 2)

    def update(self, layer: int, keys: Any, values: Any, job: tuple[Any, Any]) -> Any:
        """A band's tokens after a layer, from those before it and their queries."""
        name, (band, queries) = f"encoder.layer.{layer}", job
        heads = self.nn.scaled_dot_product_attention(queries[None], keys[None], values[None])[0]
        seen = self._weigh(f"{name}.attention.output.dense", heads.transpose(0, 1).flatten(1))
        band = band.addcmul(seen, self._weights[f"{name}.layer_scale1.lambda1"])
        hidden = self._weigh(f"{name}.mlp.fc1", self._normalize(f"{name}.norm2", band))
        change = self._weigh(f"{name}.mlp.fc2", self.nn.gelu(hidden))
        return band.addcmul(change, self._weights[f"{name}.layer_scale2.lambda1"])

    def _weigh(self, name: str, tokens: Any) -> Any:
        return self.nn.linear(tokens, *self._pair(name))

    def _normalize(self, name: str, tokens: Any) -> Any:
        return self.nn.layer_norm(tokens, (WIDTH,), *self._pair(name), eps=1e-6)

    def _pair(self, name: str) -> tuple[Any, Any]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _run_each(job: Callable[[Any], Any], items: Any, workers: int) -> list[Any]:
    return run_each(_one_thread()(job), items, workers)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep PyTorch on the calling thread, and then leave its setting as the caller had it."""
    torch = import_extra("torch", "deep")
    with _lock:
        own = torch.get_num_threads()
        _found_threads.append(_found_threads[0] if _found_threads else own)
        if own > 1:
            torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            found = _found_threads.pop()
            if own > 1 or not _found_threads:
                torch.set_num_threads(found)


@cache
def _load(folder: str) -> _Transformer:
    torch, hub, files = (
        import_extra(name, "deep") for name in ("torch", "huggingface_hub", "safetensors.torch")
    )
    advice = (
        f"run `hf download {NAME} --local-dir FOLDER` where Hugging Face can be reached, "
        f"and set {FOLDER_VARIABLE} to that folder"
    )
    try:
        path = (
            Path(folder, _FILE) if folder else hub.hf_hub_download(NAME, _FILE, revision=REVISION)
        )
        weights = files.load_file(path)
    except Exception as error:  # The hub, its client and the file's reader each have their own.
        raise MottleError(f'merge="deep" cannot load {folder or NAME}: {advice}') from error
    registers = weights.get("embeddings.register_tokens")
    if registers is None or registers.shape != (1, _REGISTERS, WIDTH):
        raise MottleError(f"{folder} holds another model than {NAME}: {advice}")
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return _Transformer({name: each.to(device, torch.float32) for name, each in weights.items()})
