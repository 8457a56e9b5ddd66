"""Trains the adapter on training/pairs, leaving out the held-out apps, and writes it."""

import argparse
import random
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import torch
from base import Base, Runner, pack
from data import NAME_WEIGHT, Tool, read_pairs, spaced
from model import Encoder
from torch import Tensor
from torch.nn import functional

HERE = Path(__file__).resolve().parent
TOOLS_PER_SLICE = 8
TOOLS_PER_BATCH = 48
TEMPERATURE = 0.05
WARM_UP = 0.1
DESCRIPTION_DROPOUT = 0.1
MENTION_RATE = 0.25
DRIFT_WEIGHT = 1.0


def batches(tools: list[Tool], rng: random.Random) -> list[list[Tool]]:
    """One epoch. Neighbours within an app stay together, as each other's hard negatives."""
    slices = []
    for _, group in groupby(tools, key=lambda tool: tool.app):
        app = list(group)
        turn = rng.randrange(len(app))
        app = app[turn:] + app[:turn]
        slices += [app[at : at + TOOLS_PER_SLICE] for at in range(0, len(app), TOOLS_PER_SLICE)]
    rng.shuffle(slices)
    order = [tool for part in slices for tool in part]
    return [order[at : at + TOOLS_PER_BATCH] for at in range(0, len(order) - TOOLS_PER_BATCH + 1, TOOLS_PER_BATCH)]


def sometimes_naming_app(tool: Tool, request: str, rng: random.Random) -> str:
    if tool.is_app_named_in(request) or rng.random() >= MENTION_RATE:
        return request
    app = spaced(tool.app)
    return rng.choice([f"{app} {request}", f"{request} {app}", f"in {app}, {request}", f"{request} in {app}"])


def twin(tool: Tool, batch: list[Tool], rng: random.Random) -> Tool:
    """The same tool in another app. Without it, siblings teach the encoder to ignore the app that a request names."""
    return Tool(rng.choice([other.app for other in batch if other.app != tool.app]), tool.bare_name, tool.description)


def batch_loss(encoder: Encoder, original: Runner, batch: list[Tool], rng: random.Random) -> Tensor:
    """Each request picks its tool from the batch and each tool its request, while vectors stay near the original's."""
    batch = [replace(tool, description="") if rng.random() < DESCRIPTION_DROPOUT else tool for tool in batch]
    requests = [[sometimes_naming_app(tool, tool.requests[at], rng) for tool in batch] for at in range(3)]
    texts = [tool.text for tool in batch] + [twin(tool, batch, rng).text for tool in batch]
    texts += [tool.bare_name for tool in batch] + [request for column in requests for request in column]
    vectors = encoder.embed(texts)
    tools, twins, names, *asked = vectors.split(len(batch))
    tools, twins = (functional.normalize(described + NAME_WEIGHT * names) for described in (tools, twins))

    labels, losses = torch.arange(len(batch)), []
    for column, queries in zip(requests, asked, strict=True):
        # A twin is a wrong answer only to a request that names the app.
        named = torch.tensor([tool.is_app_named_in(request) for tool, request in zip(batch, column, strict=True)])
        to_twin = (queries * twins).sum(dim=1).masked_fill(~named, -torch.inf)
        to_tools = queries @ tools.T
        for cosines in (torch.column_stack([to_tools, to_twin]), to_tools.T):
            losses.append(functional.cross_entropy(cosines / TEMPERATURE, labels))

    anchors = torch.stack([torch.from_numpy(original.embed(text)) for text in texts])
    drift = 1 - (vectors * anchors).sum(dim=1).mean()
    return torch.stack(losses).mean() + DRIFT_WEIGHT * drift


def train(encoder: Encoder, tools: list[Tool], epochs: int, rate: float, rng: random.Random) -> None:
    original = Runner(encoder.base, encoder.base.onnx)
    linears = encoder.linears.values()
    parameters = [factor for linear in linears for factor in (linear.a, linear.b)]
    optimiser = torch.optim.AdamW(parameters, lr=rate)
    steps = [batch for _ in range(epochs) for batch in batches(tools, rng)]
    losses = []
    for step, batch in enumerate(steps, 1):
        done = step / (len(steps) + 1)
        optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        loss = batch_loss(encoder, original, batch, rng)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        for linear in linears:
            linear.merge()
        losses.append(loss.item())
        if step % 20 == 0 or step == len(steps):
            print(f"step {step}/{len(steps)}: loss {sum(losses) / len(losses):.3f}, {time.process_time():.0f} CPU s")
            losses.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE.parent / "crates/search/adapter/minilm-tools.bin")
    parser.add_argument("--rank", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--rate", type=float, default=2e-3, help="peak learning rate")
    parser.add_argument("--strength", type=float, default=0.8, help="the share of the trained deltas to export")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    tools = [tool for tool in read_pairs(HERE / "pairs") if not tool.held_out]
    print(f"training on {len(tools)} tools of {len({tool.app for tool in tools})} apps")
    encoder = Encoder(Base(), args.rank)
    train(encoder, tools, args.epochs, args.rate, random.Random(args.seed))
    deltas = (
        (linear.matrix, linear.a.detach().numpy(), args.strength * linear.b.detach().numpy())
        for linear in encoder.linears.values()
    )
    args.out.write_bytes(pack(deltas))


if __name__ == "__main__":
    main()
