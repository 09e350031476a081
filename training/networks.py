"""Train a network that is written against `mottle.compute.unet.Layers`."""

from collections.abc import Callable

import numpy as np
import torch
from rich.progress import track
from torch.nn import functional

_LEARNING_RATE = 0.0025
_NOT_HIDDEN = ("down0", "edges", "embedding", "objects")


class TorchLayers:
    """`Layers` for PyTorch. Weights appear on first use, as (outputs, taps × inputs) matrices."""

    def __init__(self) -> None:
        self.weights: dict[str, torch.Tensor] = {}

    def convolve(self, name: str, maps: torch.Tensor, channels: int) -> torch.Tensor:
        return self._weigh(name, maps, channels, 3, gain=2).relu_()

    def mix(self, name: str, maps: torch.Tensor, channels: int) -> torch.Tensor:
        return self._weigh(name, maps, channels, 1, gain=0.3)

    def shrink(self, maps: torch.Tensor) -> torch.Tensor:
        return functional.max_pool2d(maps, 2)

    def add_enlarged(self, fine: torch.Tensor, coarse: torch.Tensor) -> torch.Tensor:
        return fine + functional.interpolate(coarse, scale_factor=2)

    def _weigh(
        self, name: str, maps: torch.Tensor, channels: int, side: int, gain: float
    ) -> torch.Tensor:
        if name not in self.weights:
            inputs = maps.shape[1] * side**2
            matrix = torch.randn(channels, inputs) * (gain / inputs) ** 0.5
            biases = torch.full((channels,), -2.0 if name == "edges" else 0.0)
            self.weights[name] = matrix.to(maps.device).requires_grad_()
            self.weights[f"{name}_b"] = biases.to(maps.device).requires_grad_()
        kernels = self.weights[name].view(channels, side, side, -1).permute(0, 3, 1, 2)
        return functional.conv2d(maps, kernels, self.weights[f"{name}_b"], padding=side // 2)


def fit_network(
    network: Callable,
    draw: Callable[[], tuple[torch.Tensor, torch.Tensor]],
    loss: Callable[..., torch.Tensor],
    *,
    steps: int,
    decay: float,
    device: str,
) -> dict[str, np.ndarray]:
    """The weights, in float16, that lower `loss(*outputs, truths)` on batches from `draw`."""
    layers, optimisers = TorchLayers(), []
    # A processor with no instructions for bfloat16 takes ten times as long with it.
    is_narrow = device != "cpu" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    for step in track(range(steps), "Network"):
        inputs, truths = (part.to(device) for part in draw())
        with torch.autocast(device, torch.bfloat16, enabled=is_narrow):
            outputs = network(layers, inputs.contiguous(memory_format=torch.channels_last))
        loss(*(output.float() for output in outputs), truths).backward()
        optimisers = optimisers or _optimisers(layers.weights, decay)
        pace = min((step + 1) / 100, 1, (steps - step) / (0.7 * steps))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * pace
            optimiser.step()
            optimiser.zero_grad()
    return {name: weight.detach().cpu().half().numpy() for name, weight in layers.weights.items()}


def _optimisers(weights: dict[str, torch.Tensor], decay: float) -> list[torch.optim.Optimizer]:
    hidden = {n: w for n, w in weights.items() if w.ndim == 2 and n not in _NOT_HIDDEN}
    others = [weight for name, weight in weights.items() if name not in hidden]
    return [
        torch.optim.AdamW(others, _LEARNING_RATE, weight_decay=0.01, fused=True),
        torch.optim.Muon(hidden.values(), _LEARNING_RATE, decay, adjust_lr_fn="match_rms_adamw"),
    ]
