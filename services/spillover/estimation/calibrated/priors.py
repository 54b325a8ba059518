"""Shares the chance of error among the pairs by when their channels post, without looking at a score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spillover.estimation.calibrated.loops import Floats, Ints, Singles, fading
from spillover.estimation.calibrated.rows import DAY, Rows
from spillover.estimation.calibrated.screen import Block, Changes
from spillover.estimation.method import Spread

PLENTY = 100
"""Rows from which a channel has a full share."""
FEWEST = 10
"""Rows that a source needs, and rows of the target that must come within some hours of them."""
FEWEST_PAIRS = 100
"""A smaller network is tested as strictly as one of this many pairs, because its few channels show the news badly."""
PROMPTLY = 2
"""The half-life, in bins, of one post's claim to be an answer to another."""
FAVOUR, FAVOURED = 1000, 0.25
"""The most that prompt answers can multiply a pair's share by, and can add to all the shares together."""


def priors(rows: Rows, targets: Ints, varies: Floats, blocks: Sequence[Block], spread: Spread) -> Floats:
    """(targets, sources), adding up to at most 1, and 0 for a pair that cannot be tested."""
    order = rows.in_time
    posts = Changes(rows.bin[order], rows.channel[order], np.ones(len(order), np.float32), fading(PROMPTLY))
    overlap, prompt, usual, variance = np.concatenate(spread(_meetings, posts, blocks), axis=1)
    seen = np.minimum(2 * overlap, np.minimum(rows.counts[targets, None], PLENTY))
    shares: Floats = (seen * np.minimum(rows.counts, PLENTY) / PLENTY**2) ** 1.5
    shares *= (overlap >= FEWEST) & (rows.counts >= FEWEST) & (varies > 0)
    shares[np.arange(len(targets)), targets] = 0
    if not shares.any():
        return shares
    favour = shares * _odds(prompt * (shares > 0), usual * (shares > 0), variance)
    shares += favour * min(1, FAVOURED * shares.sum() / favour.sum())
    return shares / float(max(shares.sum(), FEWEST_PAIRS * np.median(shares[shares > 0])))


def _meetings(posts: Changes, block: Block) -> Singles:
    """How often targets post in the hours after sources, just after them, and at that time a day either side."""
    block = replace(block, error=np.ones_like(block.error))
    overlap = block.products(replace(posts, fading=fading(DAY / 2)), 1)[0]
    prompt, before, after = (block.products(posts, lag) for lag in (1, 1 + DAY, 1 - DAY))
    return np.stack([overlap, prompt[0], (before[0] + after[0]) / 2, (prompt[1] + before[1] + after[1]) / 2])


def _odds(prompt: Singles, usual: Singles, variance: Singles) -> Floats:
    """That a target answers a source: 1 in 10 beforehand, times the likelihood ratio of an excess of 3 SD to none."""
    # News makes everyone post together, so a pair must stand out from its channels' other pairs.
    of_source, of_target, of_all = (
        (prompt.sum(axis, keepdims=True) + 10) / (usual.sum(axis, keepdims=True) + 10) for axis in (0, 1, None)
    )
    z = (prompt - usual * np.maximum(of_source * of_target / of_all, 1)) / np.sqrt(variance + 1)
    return np.asarray(np.minimum(0.1 * np.exp(3 * np.clip(z, -10, 10) - 4.5), FAVOUR), np.float64)
