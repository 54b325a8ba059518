"""A trained model, and its form on disk: one NumPy array and one JSON file."""

import hashlib
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from spillover.errors import SpilloverError

FORMAT = 1
_INDEX = "constructs.json"
_RETRAIN = "Train one with `spillover constructs train FILE --out MODEL`."

Matrix = NDArray[np.float32]


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """What is known about a model beside its array."""

    messages: int
    seed: int
    language: str | None
    """The commonest in the corpus of those that have default constructs."""
    aligned_to: str | None = None
    calibration: dict[str, tuple[float, float]] = {}
    """For a construct's key, the factor and offset that give its cosines the earlier versions' level and spread."""
    words: tuple[str, ...]
    """Commonest first."""
    counts: tuple[Annotated[int, msgspec.Meta(ge=1)], ...]


class _Format(msgspec.Struct):
    format: int


class _Index(_Format):
    version: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]+$")]
    description: Description


@dataclass(frozen=True, eq=False)
class Vectors:
    """A vector for each word that a corpus uses often enough."""

    matrix: Matrix
    """Shape (words, dimensions)."""
    description: Description

    @cached_property
    def version(self) -> str:
        """The same for the same content."""
        digest = hashlib.sha256(msgspec.json.encode(self.description))
        digest.update(np.ascontiguousarray(self.matrix).data)
        return digest.hexdigest()[:12]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How often the corpus uses each word."""
        return np.array(self.description.counts, np.int64)

    @cached_property
    def _vocabulary(self) -> pl.Enum:
        return pl.Enum(self.description.words)

    def rows(self, words: pl.Series) -> NDArray[np.int64]:
        """Each word's row of the matrix, or -1."""
        return words.cast(self._vocabulary, strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

    def described(self, **changes: object) -> "Vectors":
        """The same array, with these fields of its description changed."""
        return Vectors(self.matrix, msgspec.structs.replace(self.description, **changes))

    def save(self, folder: Path) -> None:
        """Write the model. The index is swapped in last, so a crash leaves the folder's earlier model whole."""
        folder.mkdir(parents=True, exist_ok=True)
        array = _array_path(folder, self.version)
        earlier = set(folder.glob(_array_path(folder, "[0-9a-f]" * len(self.version)).name)) - {array}
        index = msgspec.json.encode(_Index(FORMAT, self.version, self.description))
        _replace(array, lambda file: np.save(file, self.matrix, allow_pickle=False))
        _replace(folder / _INDEX, lambda file: file.write(index))
        for path in earlier:
            path.unlink(missing_ok=True)

    @classmethod
    def load(cls, folder: Path) -> "Vectors":
        """The model in `folder`, memory-mapped so that workers on one host share it."""
        if not (folder / _INDEX).is_file():
            raise SpilloverError(f"{folder} is not a folder with a construct model. {_RETRAIN}")
        try:
            return cls._read(folder)
        except (msgspec.DecodeError, ValueError, EOFError, FileNotFoundError) as error:
            raise SpilloverError(f"The construct model in {folder} is damaged ({error}). {_RETRAIN}") from None

    @classmethod
    def _read(cls, folder: Path) -> "Vectors":
        content = (folder / _INDEX).read_bytes()
        found = msgspec.json.decode(content, type=_Format).format
        if found != FORMAT:
            raise SpilloverError(
                f"The construct model in {folder} has format {found}, and this spillover reads {FORMAT}. {_RETRAIN}"
            )
        index = msgspec.json.decode(content, type=_Index)
        vectors = cls(np.load(_array_path(folder, index.version), mmap_mode="r"), index.description)
        if vectors.version != index.version:
            raise ValueError("its content does not match its version")
        return vectors


def _array_path(folder: Path, version: str) -> Path:
    return folder / f"vectors-{version}.npy"


def _replace(path: Path, write: Callable[[BinaryIO], object]) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            write(file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
