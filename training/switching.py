"""Code-switching: English examples teach other languages when some of their words are swapped for translations.

The translations come from the encoder itself, whose word embeddings lie close to those of the same word elsewhere.
"""

import random
from collections import Counter
from pathlib import Path

import torch
from sentencepiece import SentencePieceProcessor
from torch.nn import functional

from spillover.scoring.toxicity.model import Piece

_COMMON, _RARE = 12, 3  # counts in the English examples
_NEIGHBOURS, _CLOSE = 14, 0.42
_PIECES, _WORDS = 0.4, 0.6  # the shares that are switched


class Switcher:
    def __init__(self, vocabulary: Path, embeddings: torch.Tensor, english: list[Piece]) -> None:
        pieces = SentencePieceProcessor(model_proto=vocabulary.read_bytes())
        spelling = {token + 1: pieces.id_to_piece(token) for token in range(3, len(pieces))}
        self._continues = {token for token, text in spelling.items() if text[0].isalpha()}
        counts = Counter(token for piece in english for token in piece)
        words = [token for token, text in spelling.items() if text[0] == "▁" and text[1:].isalpha() and text.islower()]
        common = torch.tensor([token for token in words if counts[token] >= _COMMON])
        foreign = torch.tensor([token for token in words if counts[token] < _RARE])
        unit = functional.normalize(embeddings - embeddings.float().mean(0).bfloat16(), dim=1)
        candidates = unit[foreign].T
        self._swaps: dict[int, list[int]] = {}
        for block in common.split(256):
            cosines, places = (unit[block] @ candidates).topk(_NEIGHBOURS)
            for token, cosine, place in zip(block.tolist(), cosines, places, strict=True):
                if near := foreign[place[cosine > _CLOSE]].tolist():
                    self._swaps[token] = near

    def __call__(self, piece: Piece, rng: random.Random) -> Piece:
        """Only whole words are swapped: the start of a longer one means something else."""
        if rng.random() >= _PIECES:
            return piece
        return [
            rng.choice(self._swaps[token])
            if token in self._swaps and following not in self._continues and rng.random() < _WORDS
            else token
            for token, following in zip(piece, [*piece[1:], None], strict=True)
        ]
