"""Gradient descent on soft labels."""

import logging
import math
import random
import time
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from spillover.scoring.toxicity.model import Array, Piece
from training.network import PAD, Network

_BATCH_TOKENS = 1024
_EARLY_LABELS, _EARLY_IMITATION = 0.4, 0.03  # the weights of the early heads' losses, all together
_ROOM = (0.7, 1, 1.5, math.inf)  # so that the model bears losing its least telling tokens, however many

log = logging.getLogger(__name__)


def _batches(pieces: Sequence[Piece]) -> list[list[int]]:
    """Pieces of like length, so that little is spent on padding."""
    batches: list[list[int]] = [[]]
    for index in sorted(range(len(pieces)), key=lambda index: len(pieces[index])):
        if (len(batches[-1]) + 1) * (len(pieces[index]) + 4) > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(index)
    return batches


def _padded(pieces: list[Piece]) -> torch.Tensor:
    return torch.tensor([piece + [PAD] * (len(pieces[-1]) - len(piece)) for piece in pieces])


def train(network: Network, examples: list[tuple[Piece, float]], rate: float, rng: random.Random) -> None:
    """One pass over the examples, warming up to `rate` and falling back to 0."""
    pieces, targets = zip(*rng.sample(examples, len(examples)), strict=True)
    batches = _batches(pieces)
    rng.shuffle(batches)
    optimiser = torch.optim.AdamW(network.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    early = len(network.stages) - 1
    shares = torch.tensor([_EARLY_LABELS / early] * early + [1.0])
    network.train()
    losses = []
    for step, batch in enumerate(batches, 1):
        optimiser.param_groups[0]["lr"] = rate * min(step / (0.05 * len(batches)), 1.02 - step / len(batches))
        log_odds = network(_padded([pieces[index] for index in batch]), rng.choice(_ROOM))
        wanted = torch.tensor([targets[index] for index in batch])[:, None].expand_as(log_odds)
        loss = functional.binary_cross_entropy_with_logits(log_odds, wanted, reduction="none")
        # In log-odds, so that an early head also ranks the harmless as the last one does.
        imitation = (log_odds[:, :-1] - log_odds[:, -1:].detach()).square().mean(1).sum()
        # Over the mean size of a batch, so that a long piece counts as much as a short one.
        ((loss.sum(0) @ shares + _EARLY_IMITATION * imitation) * len(batches) / len(pieces)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss[:, -1].mean().item())
        if step % 200 == 0:
            log.info(
                "step %d of %d: loss %.3f, %.0f s", step, len(batches), np.mean(losses[-200:]), time.process_time()
            )


@torch.no_grad()
def predict(network: Network, pieces: Sequence[Piece], room: float = math.inf) -> Array:
    """Log-odds of (pieces, stages)."""
    network.eval()
    log_odds = np.empty((len(pieces), len(network.stages)))
    for batch in _batches(pieces):
        log_odds[batch] = network(_padded([pieces[index] for index in batch]), room).numpy()
    return log_odds
