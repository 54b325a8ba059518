"""Rebuilds the shipped toxicity weights from public data.

    python -m training DATA --work FOLDER

DATA holds the sets named in docs/model-card.md, as NAME.csv.gz with the columns text, label and lang. Needs PyTorch.
"""

import argparse
import logging
import random
from pathlib import Path

import numpy as np
import polars as pl
import torch
from safetensors.torch import load_file, save_file

from spillover.progress import silent
from spillover.scoring.toxicity import builtin
from spillover.scoring.toxicity.evaluation import auc
from spillover.scoring.toxicity.files import Checkpoint
from spillover.scoring.toxicity.model import Array
from training import examples, finish, loop, mix, ordinary
from training.hard_cases import with_hard_cases
from training.network import Network
from training.switching import Switcher

_RANK, _FILLS = 32, 27
_STAGES = [1, 2, 3, 4, 5, 6, 8]

log = logging.getLogger(__name__)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="for the teacher's labels and the checkpoint")
    parser.add_argument("--out", type=Path, default=builtin.WEIGHTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--share", type=float, default=1.0, help="of a full run's examples")
    parser.add_argument("--rate", type=float, default=8e-4, help="the highest learning rate")
    parser.add_argument("--stages", type=int, nargs="+", default=_STAGES, help="the layers that have a head")
    parser.add_argument("--frozen", type=int, default=1, help="how many of the first layers stay as they are")
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="SET", help="to measure on, not to learn from")
    parser.add_argument("--resume", action="store_true", help="keep the passes that the work folder has")
    return parser.parse_args()


def _held_out_scores(
    network: Network, vocabulary: builtin.Vocabulary, rows: pl.DataFrame
) -> tuple[pl.DataFrame, Array]:
    """The rows that fit in one piece, and their log-odds of (rows, stages)."""
    split = [vocabulary.split(text, language) for text, language in rows.select("text", "lang").iter_rows()]
    rows = rows.filter(pl.Series([len(pieces) == 1 for pieces in split]))
    log_odds = loop.predict(network, [pieces[0] for pieces in split if len(pieces) == 1])
    for name in rows["set"].unique(maintain_order=True):
        own = (rows["set"] == name).to_numpy()
        labels = rows["label"].to_numpy()[own]
        if len(set(labels)) > 1:
            log.info("%s, AUC by stage: %s", name, np.round([auc(labels, stage) for stage in log_odds[own].T], 3))
    return rows, log_odds


def main() -> None:
    options = _options()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(options.threads)
    torch.manual_seed(options.seed)
    rng = random.Random(options.seed)
    options.work.mkdir(parents=True, exist_ok=True)

    teacher = options.work / "teacher.parquet"
    rows = examples.public_examples(options.data, teacher, options.seed)
    left_out = pl.col("set").is_in(options.leave_out)
    encoder, spellings = (builtin.encoder_file(name, None, silent) for name in (builtin.CHECKPOINT, builtin.VOCABULARY))
    vocabulary, network = builtin.Vocabulary(spellings), Network(Checkpoint(encoder), tuple(options.stages), _RANK)
    network.layers[: options.frozen].requires_grad_(False)
    learnt = rows.filter(~pl.col("held_out"), ~left_out)
    made_up = ordinary.made_up_slots(spellings, rng)
    added = [examples.written_examples(_FILLS, made_up, rng), ordinary.ordinary_examples(learnt, made_up, rng)]
    learnt = pl.concat([learnt, *added], how="vertical_relaxed")
    english = [vocabulary.pieces(text.lower())[0] for text in learnt.filter(lang="en")["text"]]
    switch = Switcher(spellings, network.words, english)

    def learn(name: str, rows: pl.DataFrame, share: float, rate: float, rng: random.Random) -> None:
        checkpoint = options.work / f"{name}.safetensors"
        if not (options.resume and checkpoint.exists()):
            drawn = mix.draw(rows, vocabulary, switch, share * options.share, rng)
            log.info("%s pass: %d examples, %d tokens", name, len(drawn), sum(len(piece) for piece, _ in drawn))
            loop.train(network, drawn, rate * options.rate, rng)
            save_file(network.state_dict(), checkpoint)
        network.load_state_dict(load_file(checkpoint))

    learn("first", learnt, 1, 1, rng)
    # Seeded anew, so that a resumed run gives the same weights.
    torch.manual_seed(options.seed + 1)
    rng = random.Random(options.seed + 1)
    learn("second", with_hard_cases(learnt, made_up, teacher, rng), 0.22, 0.5, rng)

    held_out = rows.filter(pl.col("label").is_not_null(), pl.col("set").is_in(finish.SETS))
    held_out = held_out.filter(pl.col("held_out") | left_out)
    held_out, log_odds = _held_out_scores(network, vocabulary, held_out)
    finish.calibrate(network, held_out, log_odds)
    network.export(options.out)


if __name__ == "__main__":
    main()
