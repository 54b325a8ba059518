"""Model files: fetched through the Hugging Face cache, hashed, and built into ONNX graphs once."""

import hashlib
import io
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors import SafetensorError, safe_open

from spillover.errors import SpilloverError
from spillover.progress import Progress
from spillover.scoring.toxicity.model import Array

_BLOCK_ROWS = 8192


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def cached(repository: str, name: str, revision: str | None = None) -> Path | None:
    """The hub cache's copy of a file. Never touches the network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


def fetch(repository: str, name: str, revision: str | None, progress: Progress) -> Path:
    """The cached file, or else a download, which enters the cache only when it is whole."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and self.total >= 1e6:
                progress(f"Downloading {name} (MB)", int(self.n / 1e6), int(self.total / 1e6))

    return cached(repository, name, revision) or Path(
        hf_hub_download(repository, name, revision=revision, tqdm_class=Bar)
    )


def build_once(folder: Path, build: Callable[[Path], None]) -> Path:
    """`folder`, which exists only once `build` has filled it, whoever else is building and whatever interrupts."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                partial = Path(f"{folder}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                build(partial)
                for path in partial.iterdir():
                    with path.open("r+b") as file:
                        os.fsync(file.fileno())
                partial.rename(folder)
    return folder


class Checkpoint:
    """A safetensors file. It is mapped anew for each read, so that the pages read do not pile up in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with safe_open(path, "np") as file:
                self.names = frozenset(file.keys())
                self.metadata: dict[str, str] = file.metadata() or {}
        except (SafetensorError, OSError) as error:
            raise SpilloverError(f"{path} cannot be read as safetensors ({error}). Replace the file.") from None

    def __call__(self, name: str) -> Array:
        with safe_open(self._path, "np") as file:
            tensor: Array = file.get_tensor(name).astype("float32")
        return tensor

    def blocks(self, name: str) -> Iterator[Array]:
        with safe_open(self._path, "np") as file:
            rows = file.get_slice(name).get_shape()[0]
        for start in range(0, rows, _BLOCK_ROWS):
            with safe_open(self._path, "np") as file:
                yield file.get_slice(name)[start : min(start + _BLOCK_ROWS, rows)].astype("float32")
