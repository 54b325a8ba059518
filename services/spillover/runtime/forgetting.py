"""Erasing an author, a channel or a message, and dropping old text. Only the operator's word starts either."""

from collections.abc import Callable
from datetime import datetime, timedelta

from spillover.errors import SpilloverError
from spillover.ingest.pseudonyms import KEY_FILE, pseudonyms
from spillover.runtime.traces import Gone, sweep
from spillover.settings import Settings
from spillover.store import Store, browse, channels, scrubbing
from spillover.store import messages as stored
from spillover.store.messages import Erasure

_DAY = timedelta(days=1)


def erasure_of(
    settings: Settings,
    *,
    channel: str | None = None,
    message: str | None = None,
    author: str | None = None,
    platform: str | None = None,
    pseudonym: str | None = None,
) -> Erasure:
    """What the options name. To an `Erasure`, an empty value is anything, so an unset shell variable must not pass."""
    if "" in (channel, message, author, platform, pseudonym):
        raise SpilloverError("An option is empty. Nothing was erased.")
    match channel, message, author, platform, pseudonym:
        case str(channel), _, None, None, None:
            return Erasure(channel=channel, id=message or "")
        case None, None, None, None, str(pseudonym):
            return Erasure(author=pseudonym)
        case None, None, str(author), str(platform), None:
            if not settings.pseudonym_key and not (settings.data / KEY_FILE).exists():
                raise SpilloverError(
                    f"There is no {KEY_FILE} in {settings.data}, so the author's pseudonym is unknown. "
                    "Use the collectors' SPILLOVER_DATA or SPILLOVER_PSEUDONYM_KEY."
                )
            return Erasure(author=pseudonyms(settings)(platform.lower(), author))
    raise SpilloverError(
        "Name one thing to erase: --channel ID, --channel ID --message ID, --author ID --platform NAME, "
        "or --pseudonym PSEUDONYM."
    )


def forget(settings: Settings, erasure: Erasure, confirm: Callable[[int], None], *, rewrite: bool = True) -> int:
    """Erases for good and counts the messages, unless `confirm`, which is given their number, raises."""
    with Store(settings, create=False) as store:
        with store.reading() as connection:
            found = len(scrubbing.matching(connection, erasure))
            ids = [known.channel for known in channels.directory(connection) if known.label == erasure.channel]
        ids += [name for name, labels in settings.channels.items() if labels.label == erasure.channel]
        if not found and ids and erasure.channel not in ids:
            raise SpilloverError(
                f'"{erasure.channel}" is a label. Pass the id: {" or ".join(ids)}. Nothing was erased.'
            )
        confirm(found)
        with store.writing() as connection:
            if erasure == Erasure(channel=erasure.channel):
                gone = Gone(channels={erasure.channel})
            else:
                gone = Gone(messages=set(scrubbing.matching(connection, erasure).rows()))
            count = stored.erase(connection, [erasure])
            for channel in gone.channels:
                scrubbing.unlink(connection, channel)
            sweep(connection, gone)
        if rewrite:
            scrubbing.rewrite(store)
    return count


def retain(store: Store, settings: Settings, now: datetime) -> int:
    """Drops the text that is past `retention_days`, and counts it. A running system calls this about once a minute."""
    _sweep_again(store, now)
    if settings.retention_days is None:
        return 0
    # In whole hours, since each drop makes the readers of those messages read them again.
    limit, count = (now - settings.retention_days * _DAY).replace(minute=0, second=0, microsecond=0), 0
    while True:
        with store.reading() as connection:
            oldest = scrubbing.oldest_text(connection, limit)
        if oldest is None:
            return count
        # A day at a time, so that collectors can write in between.
        with store.writing() as connection:
            count += stored.drop_text(connection, min(oldest + _DAY, limit))


def _sweep_again(store: Store, now: datetime) -> None:
    """An estimate that was under way when a channel was erased stores its name again."""
    with store.reading() as connection:
        forgotten = browse.forgotten(connection)
    if forgotten:
        with store.writing() as connection:
            sweep(connection, Gone(channels=forgotten), since=now - _DAY)
