"""MiniLM in torch, built from the quantised weights, with a trainable low-rank delta on each linear layer."""

from collections.abc import Sequence

import torch
from base import Base, Matrix
from torch import Tensor
from torch.nn import functional

LAYERS = 6
HEADS = 12
TEXTS_PER_BUCKET = 24


class Adapted:
    """A linear layer whose forward pass uses the rounded weights that will ship.

    Much of a delta is below one quantisation step, so training has to see what rounding leaves of it.
    """

    def __init__(self, matrix: Matrix, bias: Tensor, rank: int) -> None:
        rows, columns = matrix.steps.shape
        self.matrix, self.bias = matrix, bias.bfloat16()
        self.steps, self.scale = torch.tensor(matrix.steps), torch.tensor(matrix.scale)
        self.a = (torch.randn(rows, rank) / rows**0.5).requires_grad_()
        self.b = torch.zeros(rank, columns, requires_grad=True)
        self.merge()

    def merge(self) -> None:
        delta = self.a.detach() @ (self.b.detach() / self.scale)
        self.weight = delta.add_(self.steps).round_().clamp_(-127, 127).mul_(self.scale).bfloat16()

    def __call__(self, x: Tensor) -> Tensor:
        # The second product is zero. It only routes gradients to A and B, past the rounding.
        low, b = x.detach() @ self.a.bfloat16(), self.b.bfloat16()
        left = torch.cat([low - low.detach(), low.detach()], dim=1)
        right = torch.cat([b.detach(), b - b.detach()])
        return torch.addmm(self.bias, x, self.weight).addmm_(left, right)


class Encoder:
    def __init__(self, base: Base, rank: int) -> None:
        self.base = base
        self.words = torch.tensor(base.table("word"))
        self.positions = torch.tensor(base.table("position") + base.table("token_type")[0])
        self.linears = {
            name: Adapted(matrix, self._tensor(f"{name}.bias"), rank) for name, matrix in base.matrices.items()
        }

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors. Texts of like length run together, to spare padding."""
        ids = [torch.tensor(self.base.token_ids(text)) for text in texts]
        order = torch.tensor([len(row) for row in ids]).argsort(stable=True)
        vectors = [self._pooled([ids[at] for at in bucket]) for bucket in order.split(TEXTS_PER_BUCKET)]
        return functional.normalize(torch.cat(vectors)[order.argsort()])

    def _tensor(self, name: str) -> Tensor:
        return torch.tensor(self.base.tensors[name])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self._tensor(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return functional.layer_norm(x, weight.shape, weight, bias, eps=1e-12).bfloat16()

    def _pooled(self, rows: list[Tensor]) -> Tensor:
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        mask = ids != 0
        x = self._norm("embeddings", self.words[ids] + self.positions[: ids.shape[1]]).flatten(0, 1)
        for layer in range(LAYERS):
            x = self._layer(f"encoder.layer.{layer}", x, mask)
        return (x.float().view(*ids.shape, -1) * mask[..., None]).sum(dim=1)

    def _layer(self, name: str, x: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            self.linears[f"{name}.attention.self.{part}"](x).view(*mask.shape, HEADS, -1).transpose(1, 2).float()
            for part in ("query", "key", "value")
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        mixed = mixed.bfloat16().transpose(1, 2).reshape(x.shape)
        x = self._norm(f"{name}.attention.output", x + self.linears[f"{name}.attention.output.dense"](mixed))
        wide = functional.gelu(self.linears[f"{name}.intermediate.dense"](x))
        return self._norm(f"{name}.output", x + self.linears[f"{name}.output.dense"](wide))
