"""The ways in which a request to a platform fails without ending the collector."""

from datetime import timedelta

from spillover.errors import SpilloverError


class EntryError(SpilloverError):
    """One entry of the watchlist cannot be read. The others go on."""


class UnavailableError(SpilloverError):
    """The platform did not answer, or not properly. Asking again later may work."""


class RateLimitError(UnavailableError):
    """The platform wants fewer requests."""

    def __init__(self, message: str, wait: timedelta = timedelta()) -> None:
        super().__init__(message)
        self.wait = wait
