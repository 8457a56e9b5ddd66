"""The quantised encoder that toolcrib downloads, and the adapter file that patches it.

An adapter is a sequence of little-endian records, one for each weight matrix: four u32 (the offset of the matrix's
int8 data in the ONNX file, rows, columns, rank), then A (rows x rank) and B (rank x columns) as row-major f16.
The product A B is in quantisation steps.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MAX_TOKENS = 96
# As in crates/search/src/meaning/minilm/adapter.rs.
MAX_STEPS = 64
HEADER = struct.Struct("<4I")

Floats: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True)
class Matrix:
    """A linear layer's weights, inputs by outputs, with one scale for each column."""

    offset: int
    steps: NDArray[np.int8]
    scale: Floats


class Base:
    def __init__(self) -> None:
        self.onnx = Path(hf_hub_download(REPOSITORY, "onnx/model_quantized.onnx", revision=REVISION)).read_bytes()
        self.tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json", revision=REVISION))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)

        graph = onnx.load_from_string(self.onnx).graph
        self.tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.matrices = {
            node.name.removesuffix("/MatMul_quant").strip("/").replace("/", "."): self._matrix(node.input[1])
            for node in graph.node
            if node.op_type == "MatMulInteger"
        }

    def _matrix(self, name: str) -> Matrix:
        stem = name.removesuffix("_quantized")
        steps = self.tensors[name]
        if steps.dtype != np.int8 or self.tensors[f"{stem}_zero_point"].any():
            raise ValueError(f"{name} is not signed int8 with zero point 0")
        return Matrix(self.onnx.index(steps.tobytes()), steps, self.tensors[f"{stem}_scale"])

    def table(self, kind: str) -> Floats:
        """The word, position or token_type embeddings, dequantised."""
        steps, zero, scale = (
            self.tensors[f"embeddings.{kind}_embeddings.weight_{part}"].astype(np.float32)
            for part in ("quantized", "zero_point", "scale")
        )
        table: Floats = (steps - zero) * scale
        return table

    def token_ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text[: MAX_TOKENS * 12]).ids)


def normalised(vector: Floats) -> Floats:
    unit: Floats = vector / np.linalg.norm(vector)
    return unit


class Runner:
    """Runs texts one at a time: the quantised graph scales each batch as a whole."""

    def __init__(self, base: Base, model: bytes) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.base, self.runtime = base, onnxruntime.InferenceSession(model, options)
        self.known: dict[str, Floats] = {}

    def embed(self, text: str) -> Floats:
        if text not in self.known:
            ids = np.array([self.base.token_ids(text)], dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            self.known[text] = normalised(self.runtime.run(None, inputs)[0][0].mean(axis=0))
        return self.known[text]


def pack(deltas: Iterable[tuple[Matrix, Floats, Floats]]) -> bytes:
    """An adapter from each matrix's A and B, whose product is in the units of the dequantised weights."""
    records = []
    for matrix, a, b in deltas:
        factors = np.concatenate([a.ravel(), (b / matrix.scale).ravel()]).astype("<f2")
        if not np.isfinite(factors).all():
            raise ValueError("a delta does not fit f16")
        records.append(HEADER.pack(matrix.offset, *matrix.steps.shape, len(b)) + factors.tobytes())
    return b"".join(records)


def unpack(adapter: bytes) -> dict[int, tuple[Floats, Floats]]:
    """Each matrix's A and B by its offset. Their product is in quantisation steps."""
    deltas, at = {}, 0
    while at < len(adapter):
        offset, rows, columns, rank = HEADER.unpack_from(adapter, at)
        factors = np.frombuffer(adapter, "<f2", (rows + columns) * rank, at + HEADER.size)
        at += HEADER.size + factors.nbytes
        a, b = np.split(factors.astype(np.float32), [rows * rank])
        deltas[offset] = a.reshape(rows, rank), b.reshape(rank, columns)
    return deltas


def blend(base: Base, shares: list[tuple[bytes, float]], rank: int) -> bytes:
    """The adapter of this rank that is nearest to a weighted sum of adapters."""
    parts = [(unpack(adapter), share) for adapter, share in shares]
    deltas = []
    for matrix in base.matrices.values():
        a = np.concatenate([share * part[matrix.offset][0] for part, share in parts], axis=1)
        b = np.concatenate([part[matrix.offset][1] for part, _ in parts]) * matrix.scale
        basis, triangle = np.linalg.qr(a)
        left, sizes, right = np.linalg.svd(triangle @ b, full_matrices=False)
        deltas.append((matrix, basis @ left[:, :rank], sizes[:rank, None] * right[:rank]))
    return pack(deltas)


def patch(model: bytes, adapter: bytes, strength: float = 1.0) -> bytes:
    """Applies an adapter as toolcrib does."""
    patched = bytearray(model)
    for offset, (a, b) in unpack(adapter).items():
        steps = np.frombuffer(patched, np.int8, len(a) * b.shape[1], offset)
        steps[:] = (steps + strength * (a @ b).ravel()).round().clip(-MAX_STEPS, MAX_STEPS)
    return bytes(patched)
