"""How a long job says how far along it is, without knowing who listens."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with the task's name, the units done so far, and their total where it is known."""


def silent(task: str, done: int, total: int | None) -> None:
    """Report to nobody."""
