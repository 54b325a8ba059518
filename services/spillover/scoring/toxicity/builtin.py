"""The built-in model: a public multilingual encoder, with the adapters and heads that ship in this package."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sentencepiece import SentencePieceProcessor

from spillover.errors import SpilloverError
from spillover.progress import Progress
from spillover.scoring.toxicity import files, glossary
from spillover.scoring.toxicity.model import GRAPH_FORMAT, Array, Piece, gpus, open_session
from spillover.scoring.toxicity.pieces import cut
from spillover.settings import Settings

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
CHECKPOINT, VOCABULARY = "model.safetensors", "sentencepiece.bpe.model"
HASHES = {
    CHECKPOINT: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    VOCABULARY: "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
}
WEIGHTS = Path(__file__).with_name("weights.safetensors")
PIECE_TOKENS = 80
_TRAINED_ON = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nl no pl pt "
    "ro ru sk sl sq sr sv th tr uk ur vi zh"
)
_START, _END, _UNKNOWN = 0, 2, 3


class Stage(NamedTuple):
    layers: int
    """Its head comes after this many layers."""
    exit_below: float = -math.inf
    """Log-odds under which a piece goes no further."""
    kept: int = PIECE_TOKENS + 2
    """The most tokens that go further."""


STAGES = (Stage(2, -3.5, 48), Stage(4, -2.7, 28), Stage(6, -1.5, 20), Stage(8))


class Vocabulary:
    def __init__(self, path: Path) -> None:
        self._pieces = SentencePieceProcessor(model_proto=path.read_bytes())

    def split(self, text: str, language: str | None) -> list[Piece]:
        """Capitals are dropped, so that shouting neither hides a word nor counts as toxic."""
        return self.pieces(glossary.explain(text.lower(), language))

    def pieces(self, text: str) -> list[Piece]:
        return [[_START, *piece, _END] for piece in cut(text, self._encode, PIECE_TOKENS)]

    def _encode(self, text: str) -> list[int]:
        # XLM-R's ids are SentencePiece's plus one, except for the unknown token.
        return [token + 1 if token else _UNKNOWN for token in self._pieces.encode(text)]


class BuiltIn:
    """The layers run in stages, each ending in a head.

    A piece that a head finds plainly harmless goes no further, and a long one goes on as its most telling tokens, which
    by then carry their context with them.
    """

    languages: frozenset[str] | None = frozenset(_TRAINED_ON.split())

    def __init__(
        self, settings: Settings, progress: Progress, weights: Path = WEIGHTS, stages: Sequence[Stage] = STAGES
    ) -> None:
        content = files.sha256(weights)
        words = [path.read_text("utf-8") for path in sorted(glossary.FOLDER.glob("*.txt"))]
        self.version = "minilm-" + files.fingerprint(content, words, PIECE_TOKENS, stages)
        self._stages, depths = stages, [stage.layers for stage in stages]

        def build(into: Path) -> None:
            from spillover.scoring.toxicity.builtin_graph import build_stages

            vocabulary, checkpoint = (
                encoder_file(name, settings.toxicity.encoder, progress) for name in (VOCABULARY, CHECKPOINT)
            )
            progress("Building the toxicity model", 0, None)
            (into / VOCABULARY).write_bytes(vocabulary.read_bytes())
            build_stages(files.Checkpoint(checkpoint), files.Checkpoint(weights), depths, into)

        name = f"toxicity-{files.fingerprint(content, depths, GRAPH_FORMAT, bool(gpus()))}"
        folder = files.build_once(settings.models / name, build)
        try:
            self._vocabulary = Vocabulary(folder / VOCABULARY)
            self._sessions = [open_session(folder / f"stage{index}.onnx") for index in range(len(stages))]
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise SpilloverError(f"The built model is damaged ({error}). Delete {folder} to rebuild it.") from None

    def split(self, text: str, language: str | None) -> list[Piece]:
        return self._vocabulary.split(text, language)

    def read(self, pieces: Array, whole: bool) -> Array:
        states, peaks, features, log_odds = self._sessions[0].run(None, {"input_ids": pieces})
        going = np.arange(len(pieces))
        for passed, session in zip(self._stages[:-1], self._sessions[1:], strict=True):
            if not whole:
                unsure = log_odds[going, 0] >= passed.exit_below
                if not unsure.any():
                    break
                going, states = going[unsure], _most_telling(states[unsure], peaks[unsure], passed.kept)
            states, peaks, features, log_odds[going] = session.run(None, {"states": states})
        return np.hstack([features, log_odds]) if whole else np.asarray(log_odds)


def _most_telling(states: Array, peaks: Array, kept: int) -> Array:
    """The states of the tokens with the greatest shares of a head's peaks. Both are (pieces, tokens, width)."""
    if states.shape[1] <= kept:
        return states
    strengths = np.exp(peaks - peaks.max(axis=1, keepdims=True))
    shares = (strengths / strengths.sum(axis=1, keepdims=True)).sum(axis=2)
    return states[np.arange(len(states))[:, None], np.argsort(-shares, axis=1, kind="stable")[:, :kept]]


def encoder_file(name: str, folder: Path | None, progress: Progress) -> Path:
    """One of the encoder's files, from `folder` or else the hub, checked against its recorded hash."""
    advice = (
        f"To supply it, put {' and '.join(HASHES)} from https://huggingface.co/{ENCODER}/tree/{REVISION} "
        "in a folder, and set SPILLOVER_TOXICITY__ENCODER to that folder."
    )
    try:
        path = folder.expanduser() / name if folder else files.fetch(ENCODER, name, REVISION, progress)
    except Exception as error:  # The hub's, its HTTP client's and the file system's errors share no other base.
        cause = type(error).__name__
        raise SpilloverError(
            f"The toxicity encoder is not cached, and its download failed ({cause}). {advice}"
        ) from None
    if not path.is_file():
        raise SpilloverError(f"The toxicity encoder needs {path}. {advice}")
    if files.sha256(path) != HASHES[name]:
        raise SpilloverError(
            f"{path.resolve()} does not have the recorded hash: it is damaged, or another model's. "
            f"Delete it and try again. {advice}"
        )
    return path
