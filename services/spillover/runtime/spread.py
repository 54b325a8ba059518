"""Spreading the estimator's work over this machine's cores, or over a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from threadpoolctl import threadpool_limits

from spillover.errors import SpilloverError
from spillover.estimation.method import Item, Result, Shared, Spread
from spillover.settings import Settings

_CONNECT_SECONDS = 10


@contextmanager
def open_spread(settings: Settings) -> Iterator[Spread]:
    """BLAS gets one thread meanwhile: its rounding, and so the result, would otherwise depend on the cores."""
    with threadpool_limits(1, "blas"), _dask(settings.dask) if settings.dask else _threads(settings.threads) as spread:
        yield spread


@contextmanager
def _threads(count: int) -> Iterator[Spread]:
    with ThreadPoolExecutor(count, "estimation") as pool:

        def spread(work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]) -> list[Result]:
            return list(pool.map(partial(work, shared), items))

        yield spread


@contextmanager
def _dask(address: str) -> Iterator[Spread]:
    try:
        from distributed import Client

        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise SpilloverError("A Dask address is set, but Dask is not installed. Install the `dask` extra.") from None
    except (OSError, ValueError) as error:
        raise SpilloverError(f"No Dask scheduler answers at {address} ({error}). Start one, or unset it.") from None

    def spread(work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]) -> list[Result]:
        (task,) = client.scatter([partial(work, shared)], broadcast=True, hash=False)
        return list(client.gather([client.submit(_on_worker, task, item, pure=False) for item in items]))

    with client:
        yield spread


def _on_worker(task: Callable[[Item], Result], item: Item) -> Result:
    # Not put back afterwards, since the worker's other threads are running tasks too.
    threadpool_limits(1, "blas")
    return task(item)
