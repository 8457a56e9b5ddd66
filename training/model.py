"""MiniLM in torch, built from the quantised weights, with a trainable low-rank delta on each weight matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from base import MAX_STEPS, Base, Floats, Matrix
from torch import Tensor
from torch.nn import functional

LAYERS = 6
HEADS = 12
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def tensor(values: object) -> Tensor:
    return torch.tensor(np.asarray(values), device=DEVICE)


class Adapted:
    """A linear layer whose forward pass uses the rounded weights that will ship.

    Much of a delta is below one quantisation step, so training has to see what rounding leaves of it.
    """

    def __init__(self, matrix: Matrix, bias: Tensor, rank: int) -> None:
        rows, columns = matrix.steps.shape
        self.matrix, self.bias = matrix, bias.bfloat16()
        self.steps, self.scale = tensor(matrix.steps), tensor(matrix.scale)
        self.a = (torch.randn(rows, rank) / rows**0.5).to(DEVICE).requires_grad_()
        self.b = torch.zeros(rank, columns, device=DEVICE, requires_grad=True)
        self.merge()
        self.original = self.weight

    def resume(self, a: Floats, b: Floats) -> None:
        """Takes up a delta whose product is in quantisation steps."""
        self.a, self.b = tensor(a).requires_grad_(), (tensor(b) * self.scale).requires_grad_()
        self.merge()

    def merge(self) -> None:
        delta = self.a.detach() @ (self.b.detach() / self.scale)
        self.weight = delta.add_(self.steps).round_().clamp_(-MAX_STEPS, MAX_STEPS).mul_(self.scale).bfloat16()

    def __call__(self, x: Tensor, adapted: bool) -> Tensor:
        y = torch.addmm(self.bias, x, self.weight if adapted else self.original)
        if not torch.is_grad_enabled():
            return y
        # This product is zero. It only routes gradients to A and B, past the rounding.
        low, b = x.detach() @ self.a.bfloat16(), self.b.bfloat16()
        left = torch.cat([low - low.detach(), low.detach()], dim=1)
        return y.addmm_(left, torch.cat([b.detach(), b - b.detach()]))


@dataclass(frozen=True)
class Packed:
    """Texts laid end to end in rows of one length, to spare padding. Each token attends only to its own text."""

    ids: Tensor
    positions: Tensor
    owners: Tensor
    count: int

    @classmethod
    def of(cls, texts: Sequence[Sequence[int]]) -> Self:
        width = max(map(len, texts))
        rows: list[list[int]] = []
        rooms: list[list[list[int]]] = [[] for _ in range(width + 1)]
        for number in sorted(range(len(texts)), key=lambda number: -len(texts[number])):
            length = len(texts[number])
            room = next((room for room in range(length, width) if rooms[room]), width)
            if room == width:
                rows.append([])
            row = rows[-1] if room == width else rooms[room].pop()
            row.append(number)
            rooms[room - length].append(row)
        ids, positions, owners = np.zeros((3, len(rows), width), np.int64)
        owners[:] = len(texts)
        counting = np.arange(width)
        for at, row in enumerate(rows):
            end = 0
            for number in row:
                start, end = end, end + len(texts[number])
                ids[at, start:end], owners[at, start:end] = texts[number], number
                positions[at, start:end] = counting[: end - start]
        return cls(tensor(ids), tensor(positions), tensor(owners), len(texts))


class Encoder:
    def __init__(self, base: Base, rank: int) -> None:
        self.words = tensor(base.table("word"))
        self.positions = tensor(base.table("position") + base.table("token_type")[0])
        self.fixed = {
            name: tensor(values) for name, values in base.tensors.items() if name.endswith(("bias", "weight"))
        }
        self.linears = {
            name: Adapted(matrix, self.fixed[f"{name}.bias"], rank) for name, matrix in base.matrices.items()
        }

    def embed(self, texts: Packed, adapted: bool = True) -> Tensor:
        """Unit vectors."""
        x = self._norm("embeddings", functional.embedding(texts.ids, self.words) + self.positions[texts.positions])
        mask = (texts.owners[:, :, None] == texts.owners[:, None, :])[:, None]
        for layer in range(LAYERS):
            x = self._layer(f"encoder.layer.{layer}", x, mask, adapted)
        sums = torch.zeros(texts.count + 1, x.shape[-1], device=DEVICE)
        return functional.normalize(sums.index_add(0, texts.owners.flatten(), x.float().flatten(0, 1))[:-1])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self.fixed[f"{name}.LayerNorm.{part}"].to(x.dtype) for part in ("weight", "bias"))
        return functional.layer_norm(x, weight.shape, weight, bias, eps=1e-12).bfloat16()

    def _layer(self, name: str, x: Tensor, mask: Tensor, adapted: bool) -> Tensor:
        def linear(part: str, x: Tensor) -> Tensor:
            return self.linears[f"{name}.{part}"](x.flatten(0, 1), adapted).unflatten(0, x.shape[:2])

        query, key, value = (
            linear(f"attention.self.{part}", x).unflatten(-1, (HEADS, -1)).transpose(1, 2).float()
            for part in ("query", "key", "value")
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, mask).bfloat16().transpose(1, 2).flatten(2)
        x = self._norm(f"{name}.attention.output", x + linear("attention.output.dense", mixed))
        wide = functional.gelu(linear("intermediate.dense", x))
        return self._norm(f"{name}.output", x + linear("output.dense", wide))
