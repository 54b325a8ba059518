"""Calibration and early exits, both set on rows that the model has not learnt from."""

import logging

import numpy as np
import polars as pl
import torch

from spillover.scoring.toxicity.fitting import logistic
from spillover.scoring.toxicity.model import Array
from training.network import Network

SETS = [
    "da_dkhate",
    "de_germeval2018",
    "en_convabuse",
    "en_reddit_incivility",
    "en_surge",
    "en_wikidetox_identity",
    "ru_vk_distorted",
]
"""The sets that have both labels, and whose label means what a score does: offensive, abusive, uncivil or toxic."""

_MISSED = 0.005

log = logging.getLogger(__name__)


@torch.no_grad()
def calibrate(network: Network, rows: pl.DataFrame, log_odds: Array) -> list[float]:
    """Scale each head to the raters' labels, and return the exits that lose `_MISSED` of the toxic calls each."""
    labels, calibrated = rows["label"].to_numpy(), []
    for head, stage in zip(network.heads, log_odds.T, strict=True):
        (slope,), shift = logistic(stage[:, None], labels, np.array([1.0]))
        log.info("calibration: slope %.2f, shift %.2f", slope, shift)
        head.out.weight.mul_(slope)
        head.out.bias.mul_(slope).add_(shift)
        calibrated.append(slope * stage + shift)
    called = calibrated[-1] > 0
    exits = [round(float(np.quantile(stage[called], _MISSED)), 2) for stage in calibrated[:-1]]
    log.info("exits: %s", exits)
    return exits
