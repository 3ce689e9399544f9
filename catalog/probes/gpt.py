"""A small GPT whose whole state is one tensor, which makes it quick to reduce, save and compare."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from devices import Device
from records import ON_CPU
from torch.nn import functional

_HEAD = 64
_NOISE = 0.2  # of the tokens; it keeps the gradients alive through a long soak
_WARM_UP = 5


@dataclass(frozen=True)
class Shape:
    width: int
    layers: int
    vocabulary: int
    length: int
    batch: int
    rate: float

    @classmethod
    def fitting(cls, memory: int) -> Shape:
        """The batch fills about half of a GPU's memory. The model stays small, and with it the checkpoints."""
        if ON_CPU:
            return cls(width=64, layers=2, vocabulary=64, length=64, batch=8, rate=3e-3)
        width, layers, length = 2048 if memory > 30 << 30 else 1024, 6, 2048
        return cls(width, layers, 1024, length, max(1, memory // 2 // (50 * width * layers * length)), 2e-4)

    @property
    def matrices(self) -> list[tuple[int, int]]:
        width = self.width
        layer = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
        return [(self.vocabulary, width), (self.length, width), (self.vocabulary, width), *layer * self.layers]

    @property
    def flops(self) -> int:
        """Of one step on one GPU: forward and backward, with causal attention."""
        weights = sum(map(math.prod, self.matrices[2:]))
        return 6 * (weights + self.layers * self.length * self.width) * self.batch * self.length


class Model:
    def __init__(self, shape: Shape, device: Device) -> None:
        self.shape, self.device = shape, device
        self.sizes = [math.prod(matrix) for matrix in shape.matrices]
        self.state = torch.zeros((3, sum(self.sizes)), device=device.place)  # weights, and Adam's two moments
        self.state[0].normal_(std=0.02 / math.sqrt(2 * shape.layers))

    def _tokens(self, seed: int) -> torch.Tensor:
        """Counting, with mistakes: there is something to learn and nothing to download."""
        shape, place = self.shape, self.device.place
        dice, size = torch.Generator(place).manual_seed(seed), (shape.batch, shape.length + 1)
        chance = torch.randint(shape.vocabulary, size, generator=dice, device=place)
        counting = (chance[:, :1] + torch.arange(size[1], device=place)) % shape.vocabulary
        return torch.where(torch.rand(size, generator=dice, device=place) < _NOISE, chance, counting)

    def _logits(self, weights: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        def project(values: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
            return functional.linear(functional.layer_norm(values, (self.shape.width,)), matrix)

        parts = zip(weights.split(self.sizes), self.shape.matrices)
        words, positions, head, *layers = (part.view(matrix) for part, matrix in parts)
        stream = (functional.embedding(tokens, words) + positions) * self.shape.width**0.5
        for first in range(0, len(layers), 4):
            attend, merge, widen, narrow = layers[first : first + 4]
            query, key, value = project(stream, attend).unflatten(2, (3, -1, _HEAD)).permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
            stream = stream + functional.linear(attended.transpose(1, 2).flatten(2), merge)
            stream = stream + functional.linear(functional.gelu(project(stream, widen)), narrow)
        return project(stream, head)

    def gradient(self, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss on one batch, and its gradient. No other rank is involved."""
        weights = self.state[0].to(torch.bfloat16 if self.device.has_bf16 else torch.float32).detach().requires_grad_()
        tokens = self._tokens(seed)
        logits = self._logits(weights, tokens[:, :-1])
        loss = functional.cross_entropy(logits.flatten(0, 1).float(), tokens[:, 1:].flatten())
        loss.backward()
        return loss.detach(), weights.grad

    def update(self, gradient: torch.Tensor, step: int) -> None:
        """Adam, at a rate that decays so that a soak of hours cannot diverge by itself."""
        weights, mean, square = self.state
        gradient = gradient.float()
        mean.lerp_(gradient, 0.1)
        square.lerp_(gradient.square(), 0.05)
        rate = self.shape.rate * min(1, step / _WARM_UP, (50 / step) ** 0.5)
        weights.addcdiv_(mean, square.sqrt().add_(1e-8), value=-rate * (1 - 0.95**step) ** 0.5 / (1 - 0.9**step))

    def checksum(self) -> int:
        return sum(int(row.view(torch.int32).sum()) for row in self.state)
