"""Telling the store that a collector has been stopped for good. Until then, its silence is an outage."""

from spillover.errors import SpilloverError
from spillover.records import CollectorHealth
from spillover.settings import Settings
from spillover.store import Store, documents


def retire(settings: Settings, platform: str) -> None:
    """Removes only its health. Its coverage stays, so the time after it is still unknown rather than quiet."""
    with Store(settings, create=False) as store, store.writing() as connection:
        if documents.get(connection, CollectorHealth, platform) is None:
            raise SpilloverError(f"No {platform} collector reports to {store.name}, so there is none to retire.")
        documents.remove(connection, CollectorHealth, platform)
