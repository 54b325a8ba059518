"""Progress and notes, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spillover.progress import Progress

_LOG_EVERY_SECONDS = 10


def say(text: str) -> None:
    """Print a line as it is: users' text is never read as markup, nor as a terminal's control codes."""
    print("".join(char if char.isprintable() or char == "\n" else " " for char in text), file=sys.stderr, flush=True)


@contextmanager
def show_progress(tell: Callable[[str], None] = say) -> Iterator[Progress]:
    """Bars on a terminal; elsewhere a line now and then, which suits a log."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield _lines(tell)
        return
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=console) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(task: str, done: int, total: int | None) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=total)
            bars.update(tasks[task], completed=done, total=total)

        yield update


def _lines(tell: Callable[[str], None]) -> Progress:
    said: dict[str, tuple[float, int]] = {}

    def update(task: str, done: int, total: int | None) -> None:
        when, count = said.get(task, (-float("inf"), -1))
        if done != count and (done == total or time.monotonic() - when >= _LOG_EVERY_SECONDS):
            said[task] = time.monotonic(), done
            tell(f"{task}: {done:,} of {total:,}" if total else f"{task}: {done:,}" if done else task)

    return update
