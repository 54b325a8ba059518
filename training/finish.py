"""Calibration, on rows that the model has not learnt from."""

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

log = logging.getLogger(__name__)


@torch.no_grad()
def calibrate(network: Network, rows: pl.DataFrame, log_odds: Array) -> None:
    """Scale the last head's log-odds to the raters' labels, and the heads that imitate it alike."""
    (slope,), shift = logistic(log_odds[:, -1:], rows["label"].to_numpy(), np.array([1.0]))
    log.info("calibration: slope %.2f, shift %.2f", slope, shift)
    for head in network.heads:
        head.out.weight.mul_(slope)
        head.out.bias.mul_(slope).add_(shift)
