"""The toxicity scorer's speed on a stream's distinct texts, beside toxic-bert in PyTorch.

python -m benchmarks.toxicity_speed FILE [--texts N] [--peer-texts N]

Needs torch and transformers. The two take turns, so that a busy machine slows both alike. The scorer's time covers
cleaning, language and whole posts; the peer's covers only a post's first 128 tokens, in batches sorted by length.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
import torch
import transformers

from benchmarks.toxicity_accuracy import PEER
from spillover.scoring.toxicity import load_scorer
from spillover.settings import load_settings

_TURNS, _PEER_BATCH = 3, 8


def load_peer() -> Callable[[pl.Series], None]:
    torch.set_num_threads(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(PEER)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(PEER, use_safetensors=True).eval()

    @torch.inference_mode()
    def score(texts: pl.Series) -> None:
        encoded = sorted(tokenizer(texts.to_list(), truncation=True, max_length=128)["input_ids"], key=len)
        for start in range(0, len(encoded), _PEER_BATCH):
            model(**tokenizer.pad({"input_ids": encoded[start : start + _PEER_BATCH]}, return_tensors="pt"))

    return score


def cpu_seconds(score: Callable[[pl.Series], object], texts: pl.Series) -> float:
    start = time.process_time()
    score(texts)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--texts", type=int, default=9000)
    parser.add_argument("--peer-texts", type=int, default=600)
    options = parser.parse_args()
    texts = pl.read_csv(options.file, infer_schema=False)["text"].drop_nulls().unique().sort()
    texts = texts.sample(options.texts, seed=0, shuffle=True)
    scorer, peer = load_scorer(load_settings(threads=1)), load_peer()
    ours = theirs = 0.0
    for turn in range(_TURNS):
        ours += cpu_seconds(scorer.score, texts.gather_every(_TURNS, turn))
        theirs += cpu_seconds(peer, texts.head(options.peer_texts).gather_every(_TURNS, turn))
    # Only the texts that got a score count, though the time of the others is in the total.
    rate, peer_rate = scorer.score(texts)["toxicity"].count() / ours, options.peer_texts / theirs
    print(f"{scorer.version}: {rate:.0f} a CPU-second. toxic-bert: {peer_rate:.1f}. Ratio: {rate / peer_rate:.1f}")

    settings = load_settings()
    scorer, start = load_scorer(settings), time.perf_counter()
    scored = scorer.score(texts)["toxicity"].count()
    print(f"On {settings.threads} threads: {scored / (time.perf_counter() - start):.0f} a second")


if __name__ == "__main__":
    main()
