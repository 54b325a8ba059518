"""Refusing a folder for results before the work, and not after it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from spillover.errors import SpilloverError
from spillover.ingest.files import expand
from spillover.presentation.files import check_writable


def check_destination(out: Path, names: Iterable[str] = (), inputs: Sequence[Path] = ()) -> None:
    """That files of these names can be written in the folder, and that none of them is an input."""
    results = {out.resolve() / name for name in names}
    if lost := next((path for path in expand(inputs) if path.resolve() in results), None):
        raise SpilloverError(f"The results would be written over {lost}, which is an input. Choose another --out.")
    check_writable(out)
