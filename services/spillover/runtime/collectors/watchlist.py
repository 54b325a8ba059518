"""Each platform's part of the watchlist."""

from collections.abc import Iterator, Sequence

from spillover.errors import SpilloverError
from spillover.runtime.collectors.service import Finding
from spillover.settings import Settings, Watch, load_settings


def telegram_entries() -> list[Watch]:
    """As the settings stand now."""
    return [entry for entry in load_settings().watch if entry.telegram]


def x_entries(queries: Sequence[str] = ()) -> list[Watch]:
    """As the settings stand now, or else just these queries. A watched one keeps its label, and so its channel."""
    watched = [entry for entry in load_settings().watch if not entry.telegram]
    if not all(query.strip() for query in queries):
        raise SpilloverError("--query is empty. Give it what to search for.")
    known = {entry.query: entry for entry in watched}
    return [known.get(query) or Watch(query=query) for query in queries] or watched


def check(settings: Settings) -> Iterator[Finding]:
    """Tries each platform that has an entry or a credential."""
    from spillover.runtime.collectors.telegram.check import check as check_telegram
    from spillover.runtime.collectors.x.check import check as check_x

    telegram, x = telegram_entries(), x_entries()
    if not (telegram or x or settings.telegram.api_id or settings.x.bearer_token):
        raise SpilloverError("There is nothing to check. Add a [[watch]] entry to spillover.toml.")
    if telegram or settings.telegram.api_id:
        yield from check_telegram(settings, telegram)
    if x or settings.x.bearer_token:
        yield from check_x(settings, x)
