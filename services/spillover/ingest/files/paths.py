"""Which files a command's arguments stand for, and opening one as text."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from spillover.errors import SpilloverError
from spillover.ingest.files import limits
from spillover.settings import InputSettings

FORMATS = {
    **dict.fromkeys([".csv", ".tsv"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson", ".js"], "json_files"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
}
"""The module that reads each kind of file."""
_EXPORT = re.compile(r"result\.json(\.gz)?|tweets?(-part\d+)?\.js(\.gz)?")
_ATTACHMENTS = {"files", "chats"}
"""Where Telegram puts the documents that people posted, which may have any name."""


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def expand(paths: Sequence[Path]) -> list[Path]:
    """Each file as it is, and for each folder the files in and below it, by name."""
    files = []
    for path in paths:
        if not path.exists():
            raise SpilloverError(f"{path} does not exist. Check the path.")
        if not (found := _within(path) if path.is_dir() else [path]):
            raise SpilloverError(f"{path} holds no file that can be read ({', '.join(FORMATS)}).")
        files += found
    return files


def _within(folder: Path) -> list[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$")))
    folders = [entry for entry in entries if entry.is_dir() and not entry.is_symlink() and not _holds_results(entry)]
    # Beside a platform's export lie attachments and lists of contacts, which are not messages. Other exports are.
    if any(_EXPORT.fullmatch(entry.name) for entry in [*entries, *folder.glob("data/*.js")]):
        files = entries + [file for inner in folders if inner.name not in _ATTACHMENTS for file in _within(inner)]
        return [file for file in files if _EXPORT.fullmatch(file.name)]
    files = [entry for entry in entries if entry.is_file() and suffix(entry) in FORMATS.keys() - {".js"}]
    return files + [file for inner in folders for file in _within(inner)]


def _holds_results(folder: Path) -> bool:
    return all((folder / name).exists() for name in ("manifest.json", "network.gexf"))


@contextmanager
def unzipping(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SpilloverError(f"{path} is not a whole gzip file ({error}). Copy or download it again.") from None


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def open_text(path: Path, settings: InputSettings) -> Iterator[TextIO]:
    opener = gzip.open if is_gzipped(path) else open
    try:
        with unzipping(path), opener(path, "rt", encoding=settings.encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise SpilloverError(
            f"{path} is not {settings.encoding.removesuffix('-sig').upper()} text. Save it as UTF-8, "
            "or name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None


def lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(limits.RECORD):
        if len(line) == limits.RECORD:
            raise SpilloverError(f"{path} has a line of over {limits.RECORD:,} characters, which is the limit.")
        yield line
