"""Writing files so that a failure leaves what was there before."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from polars.exceptions import ComputeError

from spillover.errors import SpilloverError


@contextmanager
def _scratch(folder: Path, target: Path) -> Iterator[Path]:
    """Inside the folder, because a move is atomic only within one file system."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".spillover-", dir=folder) as scratch:
            yield Path(scratch)
    except (OSError, ComputeError) as error:
        # Polars reports a full disk under a Parquet file as an error of its own.
        if isinstance(error, ComputeError) and "IO error" not in str(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).rpartition("IO error: ")[2]
        raise SpilloverError(
            f"Could not write {target}: {cause}. Check the path, its permissions and the free space."
        ) from error


def check_writable(folder: Path) -> None:
    """That files could be put in it. It is not made if it does not exist."""
    with _scratch(next(path for path in (folder, *folder.absolute().parents) if path.exists()), folder):
        pass


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path with the same name, which becomes `path` only if the block succeeds."""
    with _scratch(path.parent, path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def replacing_together(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """An empty folder whose files all move into `folder` if the block succeeds; otherwise none does.

    The `outdated` files of `folder` go at the same moment. Its other files are not touched.
    """
    with _scratch(folder, folder) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        old.mkdir()
        yield new
        written = sorted(file.name for file in new.iterdir())
        for name in written:
            if (folder / name).is_dir():
                raise SpilloverError(f"{folder / name} is a folder. Move it, or choose another --out.")
        moves = [(folder / name, old / name) for name in sorted({*written, *outdated}) if (folder / name).is_file()]
        with ExitStack() as undo:
            for origin, destination in [*moves, *((new / name, folder / name) for name in written)]:
                undo.callback(_move_back, destination, origin)
                origin.replace(destination)
            undo.pop_all()


def _move_back(destination: Path, origin: Path) -> None:
    if not origin.exists():
        destination.replace(origin)
